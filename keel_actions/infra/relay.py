"""The function behind the App's webhook. It starts the fleet workflow, and passes on none of the event.

Its text goes into the template as it is, so it imports only what Lambda has.
"""

import base64
import hmac
import json
import os
import time
from functools import lru_cache
from typing import Any
from urllib.request import Request, urlopen

import boto3

_SECONDS_A_SECRET_IS_KEPT = 60
# GitHub waits ten seconds for a reply, and one event can start two tasks.
_TIMEOUT = 4
_SWEPT = {
    "pull_request": ("opened", "reopened", "synchronize"),
    "merge_group": ("checks_requested",),
    "repository_ruleset": ("edited", "deleted"),
}


@lru_cache(maxsize=2)
def _fetched(name: str, _period: float) -> str:
    secret: str = boto3.client("secretsmanager").get_secret_value(SecretId=name)["SecretString"]
    return secret.strip()


def _secret(variable: str) -> str:
    return _fetched(os.environ[variable], time.time() // _SECONDS_A_SECRET_IS_KEPT)


def tasks_for(event: str, payload: dict[str, Any]) -> list[str]:
    repository = payload.get("repository") or {}
    # The fleet workflow's own runs would start it again, without end.
    if repository.get("full_name", "").lower() == os.environ["PLATFORM"].lower():
        return []
    if event == "push" and payload["ref"] == f"refs/heads/{repository['default_branch']}":
        paths = {path for commit in payload["commits"] for path in commit.get("modified", ())}
        return ["sweep", "onboard"] if paths & {"manifest.yaml", "manifest.yml"} else ["sweep"]
    if event == "workflow_run" and payload["action"] == "completed":
        # Such a run may have left an envelope.
        return ["sweep"] if payload["workflow_run"]["event"] in ("pull_request", "merge_group") else []
    return ["sweep"] if payload.get("action") in _SWEPT.get(event, ()) else []


def _start(task: str) -> None:
    body = json.dumps({"ref": os.environ["BRANCH"], "inputs": {"task": task}}).encode()
    request = Request(os.environ["DISPATCH_URL"], body, {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {_secret('TOKEN_SECRET')}")
    urlopen(request, timeout=_TIMEOUT).close()


def on_webhook(call: dict[str, Any], _context: object) -> dict[str, Any]:
    headers, text = call.get("headers", {}), call.get("body", "")
    body = base64.b64decode(text) if call.get("isBase64Encoded") else text.encode()
    secret = _secret("WEBHOOK_SECRET").encode()
    expected = f"sha256={hmac.digest(secret, body, 'sha256').hex()}".encode()
    if not (secret and hmac.compare_digest(expected, headers.get("x-hub-signature-256", "").encode())):
        return {"statusCode": 401, "body": "The signature does not fit the webhook's secret."}
    tasks = tasks_for(headers.get("x-github-event", ""), json.loads(body))
    try:
        for task in tasks:
            _start(task)
    except OSError as error:
        return {
            "statusCode": 502,
            "body": f"The fleet workflow did not start: {error}. Check the relay's token.",
        }
    return {"statusCode": 202, "body": f"Started: {', '.join(tasks) or 'nothing'}."}
