"""Hands the executor on AgentCore one call, and credentials for that call alone."""

import json
import uuid
from collections.abc import Mapping
from contextlib import closing

from keel_actions.harness.executor import MAX_RESULT
from keel_actions.targets.aws.channel import INVOKE_CONFIG
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.execution import Call, Result, result_in

# The least that STS gives.
_SECONDS = 900
_READS = [
    *(f"dynamodb:{name}" for name in ("BatchGetItem", "DescribeTable", "GetItem", "Query", "Scan")),
    *("kms:Decrypt", "s3:GetObject", "s3:ListBucket"),
]
# A session has only what both its role and its own policy allow.
_READ_ONLY = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": _READS, "Resource": "*"}]}
)


def _access(operator: Session, role: str, *, writing: bool) -> dict[str, str]:
    narrowed = {} if writing else {"Policy": _READ_ONLY}
    keys = operator.client("sts").assume_role(
        RoleArn=role,
        RoleSessionName="keel-write" if writing else "keel-read",
        DurationSeconds=_SECONDS,
        **narrowed,
    )["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
        "AWS_DEFAULT_REGION": operator.region_name,
    }


def invoke_executor(operator: Session, outputs: Mapping[str, str], call: Call) -> Result:
    """Sent once, whatever happens, and to a new session, so that no call meets another's credentials."""
    with calling_aws("call the executor"):
        access = _access(operator, outputs["WriteRoleArn"], writing=call.arguments is not None)
        body = operator.client("bedrock-agentcore", config=INVOKE_CONFIG).invoke_agent_runtime(
            agentRuntimeArn=outputs["ExecutorArn"],
            qualifier="live",
            runtimeSessionId=str(uuid.uuid4()),
            contentType="application/json",
            payload=json.dumps({"call": call.model_dump(), "access": access}).encode(),
        )["response"]
        with closing(body):
            return result_in(body.read(MAX_RESULT))
