"""One agent in one environment, on AgentCore."""

from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

from keel_actions.agent.channel import RunningAgent, Setting
from keel_actions.agent.manifest import Manifest
from keel_actions.agent.spec import ENTRY_FILE
from keel_actions.bundle.archive import Bundle
from keel_actions.targets.aws import halt
from keel_actions.targets.aws.actors import Actor
from keel_actions.targets.aws.agentcore import ControlPlane, Description
from keel_actions.targets.aws.channel import CONNECTIONS, INVOKE_CONFIG, AgentCoreChannel
from keel_actions.targets.aws.codes import (
    ARTIFACT_ALTERED,
    AWS_FAILED,
    ENDPOINT_UNAVAILABLE,
    REACH_NOT_APPLIED,
)
from keel_actions.targets.aws.errors import RUN_AGAIN, calling_aws
from keel_actions.targets.aws.executor import invoke_executor
from keel_actions.targets.aws.names import Names, Place, reach_digest
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.stacks import APPLY, Stack, not_enrolled, read_stack
from keel_actions.targets.aws.store import S3Store
from keel_actions.targets.execution import Call, Result, silent
from keel_actions.targets.protocols import Deployed, Endpoint

# A session keeps its code through a rollback and cannot be listed, so its life is kept short.
_LIFECYCLE = {"idleRuntimeSessionTimeout": 900, "maxLifetime": 3600}
# On each version of the agent: the executor's id, and its version from the same bundle.
_PAIRED = "KEEL_EXECUTOR"


def _deployed(version: Description | None) -> Deployed | None:
    """None for the placeholder that a runtime is made with."""
    bundle = version and version.get("environmentVariables", {}).get("KEEL_BUNDLE")
    return Deployed(version["agentRuntimeVersion"], bundle) if version and bundle else None


def _zip_of(version: Description) -> Mapping[str, str]:
    return dict(version["agentRuntimeArtifact"].get("codeConfiguration", {}).get("code", {}).get("s3", {}))


@dataclass
class AgentCoreRuntime:
    names: Names
    place: Place
    actor: Actor = field(repr=False)

    def __str__(self) -> str:
        return f"{self.place.agent} in {self.place.environment}"

    def _session(self) -> Session:
        return self.actor.runtime(self.place)

    @cached_property
    def _any_stack(self) -> Stack | None:
        return read_stack(self._session(), self.place.stack)

    @property
    def _found_stack(self) -> Stack | None:
        """A retired agent's stack has no runtime."""
        stack = self._any_stack
        return stack if stack and "RuntimeId" in stack.outputs else None

    @property
    def _stack(self) -> Stack:
        if self._found_stack is None:
            raise not_enrolled(f"stack with a runtime for {self}")
        return self._found_stack

    @cached_property
    def _control(self) -> ControlPlane:
        return ControlPlane(
            self._session().client("bedrock-agentcore-control"), self._stack.outputs["RuntimeId"]
        )

    @cached_property
    def _executor(self) -> ControlPlane | None:
        identifier = self._stack.outputs.get("ExecutorId")
        return ControlPlane(self._control.client, identifier) if identifier else None

    @cached_property
    def _artifacts(self) -> S3Store:
        return S3Store(self._session, self.place.artifact_bucket, self.place.account)

    def _refuse_unapplied_reach(self, manifest: Manifest) -> None:
        """Deploy cannot change IAM or the network, so it neither runs short of reach nor keeps too much."""
        if not self._stack.settled:
            raise REACH_NOT_APPLIED.error(f"The stack of {self} is {self._stack.status}.", APPLY)
        if self._stack.outputs["ReachDigest"] != reach_digest(manifest, self.place.environment):
            raise REACH_NOT_APPLIED.error(
                f"The stack of {self} lacks the manifest's present endpoint_allowlist, access or secrets.",
                APPLY,
                path="manifest.yaml",
            )

    def _refuse_other_bytes(self, stored: Mapping[str, str], digest: str) -> None:
        """AgentCore runs whatever zip it is given, so Keel must see that it is the verified one."""
        key, version = stored.get("prefix", ""), stored.get("versionId")
        ours = stored.get("bucket") == self.place.artifact_bucket
        if not (ours and version and self._artifacts.digest(key, version) == digest):
            raise ARTIFACT_ALTERED.error(
                f"The zip s3://{stored.get('bucket')}/{key} is not the bundle {digest}.",
                "Treat it as an incident: something other than a release wrote to the runtime or its bucket.",
            )

    def _stored(self, code: Bundle) -> dict[str, str]:
        key = f"{self.place.artifact_prefix}{code.digest}.zip"
        self._artifacts.put_once(key, code.data)
        stored = {
            "bucket": self.place.artifact_bucket,
            "prefix": key,
            "versionId": self._artifacts.version(key) or "",
        }
        self._refuse_other_bytes(stored, code.digest)
        return stored

    def _configuration(
        self, code: Bundle, role: str, group: str, variables: dict[str, str]
    ) -> dict[str, Any]:
        """All of it, from the stack's outputs: an update drops whatever it does not repeat."""
        outputs = self._stack.outputs
        return {
            "agentRuntimeArtifact": {
                "codeConfiguration": {
                    "code": {"s3": self._stored(code)},
                    "runtime": f"PYTHON_{self.names.platform.python.replace('.', '_')}",
                    "entryPoint": [ENTRY_FILE],
                }
            },
            "roleArn": outputs[role],
            "networkConfiguration": {
                "networkMode": "VPC",
                "networkModeConfig": {
                    "subnets": outputs["Subnets"].split(","),
                    "securityGroups": [outputs[group]],
                },
            },
            "protocolConfiguration": {"serverProtocol": "HTTP"},
            "lifecycleConfiguration": _LIFECYCLE,
            "metadataConfiguration": {"requireMMDSV2": True},
            "environmentVariables": variables,
        }

    def upload(self, bundle: Bundle, script: bytes | None, fixtures: Mapping[str, bytes]) -> Deployed:
        manifest = bundle.spec.manifest
        self.actor.intend_change(self.place)
        self._refuse_unapplied_reach(manifest)
        if self._control.version() is None:
            raise not_enrolled(f"runtime for {self}, as after a retirement")
        common = {"KEEL_BUNDLE": bundle.digest, "KEEL_ENVIRONMENT": self.place.environment}
        variables = {
            **common,
            "KEEL_MODEL": manifest.model.invoked_id,
            "KEEL_GUARDRAIL": self.names.guardrail_arn(self.place.account, manifest.guardrail),
            "KEEL_AUDIT_BUCKET": self.names.evidence_bucket,
        }
        if bundle.executor and self._executor:
            wanted = self._configuration(bundle.executor, "ExecutorRoleArn", "ExecutorSecurityGroup", common)
            variables[_PAIRED] = f"{self._executor.runtime_id}:{self._executor.publish(wanted)}"
        wanted = self._configuration(bundle, "RuntimeRoleArn", "SecurityGroup", variables)
        return Deployed(self._control.publish(wanted), bundle.digest)

    def find(self, version: str) -> Deployed | None:
        self.actor.intend_change(self.place)
        found = self._control.version(version)
        if found and (deployed := _deployed(found)):
            self._refuse_other_bytes(_zip_of(found), deployed.bundle)
            return deployed
        return None

    def point(self, endpoint: Endpoint, version: str) -> None:
        self.actor.intend_change(self.place)
        # The executor first, since a run that is taken up again looks only at the agent.
        if endpoint == "live" and self._executor and (found := self._control.version(version)):
            executor, _, paired = found.get("environmentVariables", {}).get(_PAIRED, "").partition(":")
            if executor == self._executor.runtime_id:
                self._executor.point("live", paired)
        self._control.point(endpoint, version)

    def _behind(self, endpoint: Endpoint) -> Description | None:
        found = self._found_stack and self._control.endpoint(endpoint)
        return self._control.version(found["liveVersion"]) if found and "liveVersion" in found else None

    def resolve(self, endpoint: Endpoint) -> Deployed | None:
        return _deployed(self._behind(endpoint))

    @asynccontextmanager
    async def open(self, endpoint: Endpoint) -> AsyncIterator[RunningAgent]:
        if endpoint == "live" and (note := self.stopped()) is not None:
            raise ENDPOINT_UNAVAILABLE.error(
                f"{self} is stopped: {note}", "The security seat can run: keel resume -m TEXT --target aws"
            )
        version = self._behind(endpoint)
        if not version or not (deployed := _deployed(version)):
            raise ENDPOINT_UNAVAILABLE.error(
                f"{self} has no release on {endpoint}.", "Merge a change that ships GREEN."
            )

        def bundle_now() -> str | None:
            now = self.resolve(endpoint)
            return now.bundle if now else None

        client = self._session().client("bedrock-agentcore", config=INVOKE_CONFIG)
        model = version["environmentVariables"]["KEEL_MODEL"]
        threads = ThreadPoolExecutor(CONNECTIONS)
        try:
            yield RunningAgent(
                AgentCoreChannel(
                    client, threads, version["agentRuntimeArn"], endpoint, deployed.bundle, bundle_now
                ),
                Setting(backend="bedrock", model=model, isolation="agentcore", trace="self-reported"),
            )
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def execute(self, call: Call, executor: str) -> Result:
        control = self._executor
        live = control.endpoint("live") if control else None
        version = control.version(live["liveVersion"]) if control and live and "liveVersion" in live else None
        if not (version and (deployed := _deployed(version)) and deployed.bundle == call.bundle):
            raise silent(f"that of the bundle {call.bundle[:12]} is not live")
        self._refuse_other_bytes(_zip_of(version), executor)
        return invoke_executor(self._session(), self._stack.outputs, call)

    def remove(self) -> None:
        if self._found_stack and self._control.version():
            self.actor.intend_change(self.place)
            if self._executor:
                self._executor.delete(("live",))
            self._control.delete(get_args(Endpoint))

    def _halting(self, stack: Stack) -> tuple[Any, Any, Mapping[str, str]]:
        session = self._session()
        return session.client("iam"), session.client("bedrock-agentcore-control"), stack.outputs

    def stop(self, note: str) -> None:
        self.actor.intend_stop()
        with calling_aws(f"stop {self}"):
            halt.stop(*self._halting(self._stack), note)
        if self.stopped() != note:
            raise AWS_FAILED.error(f"The stop of {self} did not read back.", RUN_AGAIN)

    def resume(self) -> None:
        self.actor.intend_change(self.place)
        with calling_aws(f"resume {self}"):
            halt.resume(*self._halting(self._any_stack or self._stack))
        if self.stopped() is not None:
            raise AWS_FAILED.error(f"{self} still reads as stopped.", RUN_AGAIN)

    def stopped(self) -> str | None:
        with calling_aws(f"see whether {self} is stopped"):
            return halt.stopped(*self._halting(self._any_stack)) if self._any_stack else None
