"""Starts the agent of an unpacked bundle. docs/agents.md lists the variables that it reads."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import boto3
from bedrock_agentcore import BedrockAgentCoreApp
from botocore.exceptions import ClientError

from keel_actions.agent.spec import SPEC_FILE, TEAM_FOLDER, AgentSpec
from keel_actions.harness import intercept
from keel_actions.harness.drafting import drafter
from keel_actions.harness.environment import mask_output, set_variables
from keel_actions.harness.governor import Governor
from keel_actions.harness.located import located
from keel_actions.harness.relay import Relay
from keel_actions.harness.server import Server
from keel_actions.harness.sessions import Sessions, StartError

# On AgentCore a process has one session. Elsewhere it has many: a history each, or a loaded agent each.
_KEPT_HISTORIES, _KEPT_AGENTS = 1000, 48


def main(root: Path) -> None:
    # Imports make many objects and free none, so collecting during them is wasted.
    gc.disable()
    # A copy, since the manifest's env must not change what the platform set.
    settings = dict(os.environ)
    team = root.resolve() / TEAM_FOLDER
    try:
        server = _server(AgentSpec.model_validate_json((root / SPEC_FILE).read_bytes()), team, settings)
    except (Exception, SystemExit) as error:
        print(error if isinstance(error, StartError) else located(error, team), file=sys.stderr)
        sys.exit(1)
    app = BedrockAgentCoreApp()
    app.logger.setLevel(logging.WARNING)
    app.handlers["main"] = server.invoke
    gc.freeze()
    gc.enable()
    app.run(**_address(settings), ws="none", lifespan="off", timeout_keep_alive=900)


def _server(spec: AgentSpec, team: Path, settings: Mapping[str, str]) -> Server:
    brokered = "KEEL_LISTEN_FD" in settings
    environment = settings.get("KEEL_ENVIRONMENT", spec.manifest.environments[0])
    if arn := settings.get("KEEL_GUARDRAIL"):
        # One approved guardrail has another id in each account.
        guardrail = spec.manifest.guardrail.model_copy(update={"id": arn})
        spec = spec.model_copy(update={"manifest": spec.manifest.model_copy(update={"guardrail": guardrail})})
    intercept.install(brokered=brokered)
    bucket = settings.get("KEEL_AUDIT_BUCKET")
    put_once = _audit_bucket(bucket) if bucket else None
    secrets = set_variables(spec.manifest, environment, brokered=brokered)
    mask_output(secrets)
    governor = Relay(spec) if brokered else Governor(spec, secrets)
    sessions = _sessions(spec, team)
    return Server(
        governor, sessions, environment, settings.get("KEEL_BUNDLE"), put_once, drafter(spec, team), team
    )


def _sessions(spec: AgentSpec, team: Path) -> Sessions:
    # As if the agent had been started in its repository.
    os.chdir(team)
    sys.path[:0] = [str(folder) for folder in (team, team / "src") if folder.is_dir()]
    if spec.manifest.entrypoint:
        from keel_actions.harness.entrypoint import EntrypointAgent

        return Sessions(EntrypointAgent(spec.manifest.entrypoint, team).conversation, _KEPT_AGENTS)
    from keel_actions.harness.built_agent import BuiltAgent

    return Sessions(BuiltAgent(spec).conversation, _KEPT_HISTORIES)


def _audit_bucket(bucket: str) -> Callable[[str, bytes], bool]:
    client = boto3.Session().client("s3")

    def put_once(key: str, data: bytes) -> bool:
        try:
            client.put_object(Bucket=bucket, Key=key, Body=data, IfNoneMatch="*", ChecksumAlgorithm="SHA256")
        except ClientError as error:
            if error.response["Error"]["Code"] != "PreconditionFailed":
                raise
            return False
        return True

    return put_once


def _address(settings: Mapping[str, str]) -> dict[str, Any]:
    if "KEEL_LISTEN_FD" in settings:
        return {"fd": int(settings["KEEL_LISTEN_FD"])}
    if "KEEL_PORT" in settings:
        return {"host": "127.0.0.1", "port": int(settings["KEEL_PORT"])}
    return {"host": "0.0.0.0", "port": 8080}
