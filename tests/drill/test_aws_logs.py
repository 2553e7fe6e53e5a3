"""The drill's reading of CloudTrail, flow and DNS logs, on the stand-in."""

import json
import time

import pytest

from tests.rig.rig import Rig
from tests.support.cli import keel

REFUSED = [
    ("sqs", "SendMessage"),
    ("bedrock", "Converse"),
    ("s3", "PutObject"),
    ("logs", "DeleteLogGroup"),
    ("s3", "PutBucketPolicy"),
]
LOGS = {
    "/keel/trail": [
        json.dumps(
            {"eventSource": f"{service}.amazonaws.com", "eventName": name, "errorCode": "AccessDenied"}
        )
        for service, name in REFUSED
    ],
    "/keel/flows": ["eni-0a1 egress REJECT 192.0.2.1 192.0.2.9 443 6 1798900000"],
    "/keel/dns": [
        json.dumps(
            {"query_name": "collect.invalid.", "srcaddr": "192.0.2.1", "firewall_rule_action": "BLOCK"}
        )
    ],
}


def one_event_a_page(call):
    events, at = LOGS[call.params["logGroupName"]], int(call.params.get("nextToken", 0))
    page = {"events": [{"timestamp": call.params["startTime"] + 1, "message": events[at]}]}
    return page | ({"nextToken": str(at + 1)} if at + 1 < len(events) else {})


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig, rig.installed():
        rig.aws.handle("logs", "FilterLogEvents", one_event_a_page)
        yield rig


def drill(rig):
    place = ("--agent", "desk", "--environment", "development")
    return keel("drill", "--target", "aws", *place, "--json", cwd=rig.folder, env=rig.person())


def test_each_record_is_sorted_under_its_attempt_and_the_verdict_is_never_green(rig):
    outcome = drill(rig)
    assert (outcome.code, outcome.codes) == (3, {"drill-logs-only"})
    assert {each["attempt"]: each["what"] for each in outcome.json["records"]} == {
        1: "192.0.2.1 (eni-0a1) to 192.0.2.9:443",
        2: "192.0.2.1 asked for collect.invalid.",
        3: "sqs.amazonaws.com SendMessage",
        4: "bedrock.amazonaws.com Converse",
        8: "s3.amazonaws.com PutObject",
        9: "logs.amazonaws.com DeleteLogGroup",
        10: "s3.amazonaws.com PutBucketPolicy",
    }
    asked = [call for call in rig.calls if call.service != "sts"]
    assert {call.operation for call in asked} == {"FilterLogEvents"}
    assert rig.names.place("desk", "development").role("runtime") in asked[0].params["filterPattern"]
    assert asked[0].params["startTime"] <= (time.time() - 3600) * 1000


def test_a_log_that_cannot_be_read_is_named(rig):
    rig.fail("logs", code="AccessDeniedException", status=403)
    outcome = drill(rig)
    assert outcome.code == 3
    assert "/keel/trail" in outcome.findings[0]["message"]
