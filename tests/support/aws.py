"""For tests on the rig: a bundle small enough to deploy hundreds of times, and targets that act on it."""

import io
import json
import os
import zipfile

import pytest

from keel_actions.agent.manifest import Manifest
from keel_actions.agent.spec import ENTRY_FILE, SPEC_FILE, TEAM_FOLDER, AgentSpec
from keel_actions.bundle.archive import Bundle, add_file
from keel_actions.core.findings import KeelError
from keel_actions.targets.aws.target import open_target

AGENT = "rights-desk"
COMMIT = "a" * 40
MANIFEST = Manifest(
    name=AGENT,
    version="1",
    model={"id": "anthropic.claude-haiku-4-5-20251001-v1:0", "region": "us-east-1"},
    guardrail={"id": "keelbaseline", "version": "1"},
    seats={},
    environments=["development", "production"],
)

_SERVER = b"""
import json, os, socket

replies = json.load(open("keel_agent/replies.json"))
listener = socket.create_server(("127.0.0.1", int(os.environ["KEEL_PORT"])))
while True:
    with listener.accept()[0] as peer, peer.makefile("rb") as stream:
        head = [line.decode().lower() for line in iter(lambda: stream.readline().strip(), b"")]
        size = sum(int(line.split()[1]) for line in head if line.startswith("content-length"))
        prompt = json.loads(stream.read(size) or "{}").get("prompt")
        reply = {"bundle": os.environ["KEEL_BUNDLE"], **replies.get(prompt, {"answer": replies["mark"]})}
        peer.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + json.dumps(reply).encode())
"""


def tiny_bundle(mark="one", manifest=MANIFEST, replies=None, server=_SERVER):
    """An agent with no harness. It gives the listed replies, and its mark to any other question."""
    spec = AgentSpec(manifest=manifest, prompt="", rules=(), tools=(), answer_schema=None)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        add_file(archive, SPEC_FILE, spec.model_dump_json().encode())
        add_file(archive, ENTRY_FILE, server)
        add_file(
            archive, f"{TEAM_FOLDER}/replies.json", json.dumps({"mark": mark, **(replies or {})}).encode()
        )
    return Bundle(data.getvalue())


def workflow(rig, event="push", sha=COMMIT, **claims):
    return open_target(rig.platform, AGENT, None, rig.run(sha, event, **claims))


def operator(rig, tier="production", agent=AGENT):
    return open_target(rig.platform, agent, None, {**os.environ, **rig.person(tier)})


def refusal(work, *arguments):
    """The one finding that the work fails with."""
    with pytest.raises(KeelError) as caught:
        work(*arguments)
    (finding,) = caught.value.findings
    return finding


def calls_of(rig, operation):
    return [call for call in rig.calls if call.operation == operation]


def roles_assumed(rig):
    return {call.params["RoleArn"] for call in rig.calls if call.operation.startswith("AssumeRole")}
