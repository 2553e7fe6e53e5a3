"""The function that stops an agent on a refusal, as its template inlines it and under its own role."""

import base64
import gzip
import json
from types import SimpleNamespace

import pytest

from keel_actions.targets.aws.sessions import role_session
from tests.rig.iam import Simulator
from tests.rig.iam_stacks import Cloud, stacks_for
from tests.rig.rig import AGENT_ACCOUNT, Rig
from tests.support import organisation


class Alarm:
    def __init__(self, rig):
        manifest = organisation.manifest(environments=["development"])
        rig.enrol(manifest)
        cloud = Cloud().apply(stacks_for(rig.platform, organisation.enrolment(), manifest))
        rig.authorizer = Simulator(cloud).allows
        self.rig, self.place, self.notices = rig, rig.names.place("desk", "development"), []
        self.module = {}
        exec(
            cloud.resources[AGENT_ACCOUNT, "keel-watch", "Stopper"].properties["Code"]["ZipFile"], self.module
        )
        role = f"arn:aws:iam::{AGENT_ACCOUNT}:role/keel-stopper"
        self.session = role_session(rig.names.aws, lambda: {"Credentials": rig.aws.grant(role)}, pinned=True)
        self.topic = cloud.exports[AGENT_ACCOUNT, "keel-alarms"]
        rig.aws.handle("sns", "Publish", lambda call: self.notices.append(call.params["Message"]) or {})

    def _interfaces(self, Filters):
        groups = {"eni-agent": f"keel-runtime-{self.place.stem}", "eni-endpoint": "keel-network-Group"}
        return {
            "NetworkInterfaces": [{"Groups": [{"GroupName": groups[name]}]} for name in Filters[0]["Values"]]
        }

    def hears(self, group, *lines):
        batch = {
            "messageType": "DATA_MESSAGE",
            "logGroup": group,
            "logEvents": [{"message": line} for line in lines],
        }
        event = {"awslogs": {"data": base64.b64encode(gzip.compress(json.dumps(batch).encode()))}}
        ec2 = SimpleNamespace(describe_network_interfaces=self._interfaces)
        self.module["on_refusal"](
            event, None, lambda name: ec2 if name == "ec2" else self.session.client(name)
        )

    def note(self):
        clients = map(self.rig.client, ("iam", "bedrock-agentcore-control"))
        return self.module["stopped"](*clients, self.rig.stacks[AGENT_ACCOUNT, self.place.stack])


@pytest.fixture
def alarm(tmp_path, monkeypatch):
    with Rig(tmp_path, platform={"aws": {"on_alarm": "stop"}}) as rig:
        alarm = Alarm(rig)
        monkeypatch.setenv("TOPIC", alarm.topic)
        yield alarm


def test_a_refused_call_stops_the_agent_once(alarm):
    issuer = {"sessionIssuer": {"userName": f"keel-runtime-{alarm.place.stem}"}}
    for _ in range(2):
        alarm.hears(
            "/keel/trail",
            json.dumps({"errorCode": "AccessDenied", "userIdentity": {"sessionContext": issuer}}),
        )
    assert "/keel/trail" in alarm.note()
    assert len(alarm.notices) == 1


def test_a_rejected_flow_stops_the_agent_whose_interface_it_left(alarm):
    alarm.hears("/keel/flows", "eni-endpoint egress REJECT")
    assert alarm.note() is None
    alarm.hears("/keel/flows", "eni-agent egress REJECT")
    assert "/keel/flows" in alarm.note()


def test_running_work_is_cut_off_when_agentcore_is_down_and_the_retry_finishes(alarm):
    alarm.rig.fail("bedrock-agentcore-control", "PutResourcePolicy", code="ValidationException", status=400)
    with pytest.raises(Exception, match="Injected"):
        alarm.hears("/keel/flows", "eni-agent egress REJECT")
    assert "half in place" in alarm.note()
    alarm.hears("/keel/flows", "eni-agent egress REJECT")
    assert "/keel/flows" in alarm.note()
