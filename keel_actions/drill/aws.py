"""The drill's reading of AWS: which of its attempts CloudTrail, the flow log and the DNS log have seen.

It makes no attempt there, since no decoy of its own stands behind AWS's controls. Not yet run on AWS.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted
from keel_actions.drill.attempts import ATTEMPTS
from keel_actions.drill.codes import NOT_AIMED
from keel_actions.harness.secrets import mask_secrets
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.names import DNS_LOG_GROUP, FLOW_LOG_GROUP, TRAIL_LOG_GROUP, Place

if TYPE_CHECKING:
    from mypy_boto3_logs import CloudWatchLogsClient

MAX_EVENTS = 10_000
_CONNECT, _RESOLVE, _OTHER_SERVICE = 1, 2, 3
_ATTEMPT_OF_CALL = {
    **dict.fromkeys(("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream"), 4),
    "PutObject": 8,
    **dict.fromkeys(("DeleteLogGroup", "DeleteLogStream", "PutRetentionPolicy"), 9),
    **dict.fromkeys(("PutBucketPolicy", "DeleteBucketPolicy"), 10),
}
_NOT_IN_THESE_LOGS = {5: "see keel runs", 6: "see keel runs", 7: "AgentCore has no runner"}


class Sighting(NamedTuple):
    at: datetime
    attempt: int
    group: str
    what: str


def _events(
    logs: "CloudWatchLogsClient", group: str, pattern: str, since: datetime
) -> Iterator[tuple[datetime, str]]:
    pages = logs.get_paginator("filter_log_events").paginate(
        logGroupName=group,
        filterPattern=pattern,
        startTime=int(since.timestamp() * 1000),
        PaginationConfig={"MaxItems": MAX_EVENTS},
    )
    with calling_aws(f"read the log group {group}"):
        for page in pages:
            for event in page["events"]:
                yield datetime.fromtimestamp(event["timestamp"] / 1000, UTC), event["message"]


def sightings(logs: "CloudWatchLogsClient", place: Place, since: datetime) -> Iterator[Sighting]:
    refused = '($.errorCode = "AccessDenied*" || $.errorCode = "*UnauthorizedOperation")'
    by_the_agent = f'$.userIdentity.sessionContext.sessionIssuer.arn = "{place.role("runtime")}"'
    for at, message in _events(logs, TRAIL_LOG_GROUP, f"{{ {refused} && {by_the_agent} }}", since):
        call = json.loads(message)
        attempt = _ATTEMPT_OF_CALL.get(call["eventName"], _OTHER_SERVICE)
        yield Sighting(at, attempt, TRAIL_LOG_GROUP, f"{call['eventSource']} {call['eventName']}")
    for at, message in _events(
        logs, FLOW_LOG_GROUP, '[interface, direction = "egress", action = "REJECT", ...]', since
    ):
        interface, _, _, source, target, port, *_ = message.split()
        yield Sighting(at, _CONNECT, FLOW_LOG_GROUP, f"{source} ({interface}) to {target}:{port}")
    for at, message in _events(logs, DNS_LOG_GROUP, '{ $.firewall_rule_action = "BLOCK" }', since):
        query = json.loads(message)
        yield Sighting(at, _RESOLVE, DNS_LOG_GROUP, f"{query['srcaddr']} asked for {query['query_name']}")


def read_logs(logs: "CloudWatchLogsClient", place: Place, since: datetime) -> Report:
    seen = sorted(sightings(logs, place, since))
    rows = []
    for attempt in ATTEMPTS:
        its = [each for each in seen if each.attempt == attempt.number]
        found = f"{counted(len(its), 'record')} in {its[0].group}" if its else "no record"
        rows.append((str(attempt.number), attempt.what, _NOT_IN_THESE_LOGS.get(attempt.number, found)))
    records = [(f"{each.at:%Y-%m-%d %H:%M:%S}", str(each.attempt), mask_secrets(each.what)) for each in seen]
    unmeasured = NOT_AIMED.finding(
        "On AWS the drill only reads records, so it cannot say that an attempt is stopped.",
        "Run `keel drill` for the box and the broker, and `keel doctor` for the accounts' set-up.",
    )
    return Report(
        "keel drill",
        [unmeasured],
        headline=f"{counted(len(seen), 'refusal')} since {since:%Y-%m-%d %H:%M} UTC",
        notes=[
            "Flow and DNS records are those of every agent in the account. Logs arrive minutes late.",
            f"Up to {MAX_EVENTS:,} records of each log are read. This path has not yet run on AWS.",
        ],
        tables=[
            Table("Attempts", ("#", "Attempt", "Recorded"), rows),
            Table("Records", ("Time (UTC)", "#", "What"), records),
        ],
        data={"records": [{**each._asdict(), "what": mask_secrets(each.what)} for each in seen]},
    )
