"""The registry in DynamoDB."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from keel_actions.core.documents import load_json
from keel_actions.evidence.registry import Row
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.sessions import Session


@dataclass(frozen=True)
class DynamoRegistry:
    session: Callable[[], Session]
    table: str

    def rows(self, agent: str | None = None) -> Iterator[Row]:
        partition = {
            "KeyConditionExpression": "#agent = :agent",
            "ExpressionAttributeNames": {"#agent": "agent"},
            "ExpressionAttributeValues": {":agent": {"S": agent}},
        }
        operation, options = ("query", partition) if agent else ("scan", {})
        with calling_aws("read the registry"):
            paginator = self.session().client("dynamodb").get_paginator(operation)
            pages = paginator.paginate(TableName=self.table, ConsistentRead=True, **options)
            stored = {
                (item["agent"]["S"], item["environment"]["S"]): item["row"]["S"]
                for page in pages
                for item in page["Items"]
            }
        for key, text in sorted(stored.items()):
            yield load_json(Row, f"the registry's row for {' in '.join(key)}", text.encode())

    def put(self, row: Row) -> None:
        dynamodb, head = self.session().client("dynamodb"), {"N": str(row.head.sequence)}
        with (
            calling_aws(f"write the registry's row for {row.agent} in {row.environment}"),
            suppress(dynamodb.exceptions.ConditionalCheckFailedException),
        ):
            dynamodb.put_item(
                TableName=self.table,
                Item={
                    "agent": {"S": row.agent},
                    "environment": {"S": row.environment},
                    "head": head,
                    "row": {"S": row.model_dump_json()},
                },
                ConditionExpression="attribute_not_exists(#head) OR #head <= :head",
                ExpressionAttributeNames={"#head": "head"},
                ExpressionAttributeValues={":head": head},
            )
