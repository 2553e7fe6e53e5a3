"""The function as its template holds it, with its secrets in a stand-in for boto3 and GitHub on the rig."""

import base64
import hashlib
import hmac
import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from keel_actions.infra.platform_stacks import platform_stacks
from tests.rig.github_app import MANIFEST, AppGitHub
from tests.support.organisation import AUDIT, platform

SECRET = "made-up-secret"
REPOSITORY = {"full_name": "acme/desk", "default_branch": "main"}
OPENED = {"action": "opened", "repository": REPOSITORY, "title": "Überall"}


@pytest.fixture(scope="module")
def function():
    stack = platform_stacks(platform(app_id=1))[-1]
    assert (stack.name, stack.account) == ("keel-relay", AUDIT)
    return stack.template["Resources"]["Relay"]["Properties"]


@pytest.fixture
def relay(function, tmp_path, monkeypatch):
    with closing(AppGitHub(tmp_path, trouble_every=0)) as github:
        github.host("acme/keel")
        secrets = {"WebhookSecret": SECRET, "TokenSecret": github.issue_token({"actions": "write"}) + "\n"}
        for name, value in function["Environment"]["Variables"].items():
            text = value["Ref"] if isinstance(value, dict) else value
            monkeypatch.setenv(name, text.replace("https://api.github.com", github.url))
        module = {}
        exec(function["Code"]["ZipFile"], module)
        manager = SimpleNamespace(get_secret_value=lambda SecretId: {"SecretString": secrets[SecretId]})
        module["boto3"] = SimpleNamespace(client=lambda _: manager)

        def deliver(event, payload, signature=None, *, encoded=False):
            body = json.dumps(payload, ensure_ascii=False).encode()
            signature = signed(body) if signature is None else signature
            headers = {"x-github-event": event, **({"x-hub-signature-256": signature} if signature else {})}
            text = (base64.b64encode(body) if encoded else body).decode()
            call = {"headers": headers, "body": text, "isBase64Encoded": encoded}
            github.dispatches.clear()
            status = module[function["Handler"].removeprefix("index.")](call, None)["statusCode"]
            return status, [body["inputs"]["task"] for _, body in github.dispatches]

        deliver.github = github
        yield deliver


def signed(body, secret=SECRET):
    return f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"


def push(ref, *modified):
    return {"ref": ref, "repository": REPOSITORY, "commits": [{"modified": list(modified)}]}


def run(event, repository=REPOSITORY):
    return {"action": "completed", "workflow_run": {"event": event}, "repository": repository}


def test_only_a_delivery_that_the_secret_signed_starts_a_sweep(relay):
    body = json.dumps(OPENED, ensure_ascii=False).encode()
    for signature in ("", "sha256=", "é", signed(body, "another"), signed(body + b" ")):
        assert relay("pull_request", OPENED, signature) == (401, [])
    assert relay("pull_request", OPENED) == relay("pull_request", OPENED, encoded=True) == (202, ["sweep"])
    assert relay.github.dispatches == [("fleet.yml", {"ref": "main", "inputs": {"task": "sweep"}})]


def test_each_event_starts_what_it_bears_on(relay):
    cases = [
        ("merge_group", {**OPENED, "action": "checks_requested"}, ["sweep"]),
        ("repository_ruleset", {**OPENED, "action": "deleted"}, ["sweep"]),
        ("push", push("refs/heads/main", "prompt.txt"), ["sweep"]),
        ("push", push("refs/heads/main", "manifest.yaml"), ["sweep", "onboard"]),
        ("push", push("refs/heads/change", "manifest.yaml"), []),
        ("workflow_run", run("pull_request"), ["sweep"]),
        ("workflow_run", run("workflow_dispatch"), []),
        ("workflow_run", run("pull_request", {"full_name": "Acme/Keel"}), []),
        ("pull_request", {**OPENED, "action": "labeled"}, []),
    ]
    assert [relay(event, payload) for event, payload, _ in cases] == [(202, tasks) for *_, tasks in cases]
    assert {event for event, *_ in cases} == {*MANIFEST["default_events"]}
    assert relay("ping", {"zen": "Hello"}) == (202, [])


def test_a_token_that_has_expired_shows_as_a_failed_delivery(relay):
    relay.github.tokens.clear()
    assert relay("pull_request", OPENED) == (502, [])
