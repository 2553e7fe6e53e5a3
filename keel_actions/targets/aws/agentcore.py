"""One runtime on AgentCore's control plane, where every change takes a while and none has a waiter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from keel_actions.targets.aws.codes import AWS_FAILED
from keel_actions.targets.aws.errors import RUN_AGAIN, calling_aws
from keel_actions.targets.aws.waiting import attempts

Description = Mapping[str, Any]


def holds(found: Any, wanted: Any) -> bool:
    """Whether AgentCore's description has all that was sent. It adds defaults, and may reorder lists."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(holds(found.get(key), each) for key, each in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and sorted(found) == sorted(wanted)
    return bool(found == wanted)


def _configured(found: Description | None, wanted: dict[str, Any]) -> bool:
    return (
        found is not None
        and found["status"] == "READY"
        and holds(found, wanted)
        and found["environmentVariables"] == wanted["environmentVariables"]
    )


def _failure(what: str, found: Description | None) -> Exception:
    state = (
        found.get("failureReason") or f"it is {found['status']}, and not as it was set"
        if found
        else "it is gone"
    )
    return AWS_FAILED.error(f"AgentCore did not {what}: {state}.", RUN_AGAIN)


@dataclass(frozen=True)
class ControlPlane:
    client: Any
    runtime_id: str

    def _at_rest(self, what: str, get: Callable[..., Description], **which: str) -> Description | None:
        """The description once no change is under way, or None if there is no such thing."""
        turns = attempts(what)
        with calling_aws(f"read {what}"):
            while True:
                next(turns)
                try:
                    found = get(agentRuntimeId=self.runtime_id, **which)
                except self.client.exceptions.ResourceNotFoundException:
                    return None
                if found["status"] not in ("CREATING", "UPDATING", "DELETING"):
                    return found

    def version(self, number: str | None = None) -> Description | None:
        """With no number, the newest."""
        which = {"agentRuntimeVersion": number} if number else {}
        return self._at_rest(f"the runtime {self.runtime_id}", self.client.get_agent_runtime, **which)

    def endpoint(self, name: str) -> Description | None:
        get = self.client.get_agent_runtime_endpoint
        return self._at_rest(f"the endpoint {name} of {self.runtime_id}", get, endpointName=name)

    def _when_free(self, doing: str, change: Callable[[], Description]) -> Description:
        """A conflict is another release's change, still under way."""
        turns = attempts(f"a turn to {doing}")
        with calling_aws(doing):
            while True:
                next(turns)
                try:
                    return change()
                except self.client.exceptions.ConflictException:
                    continue

    def publish(self, configuration: dict[str, Any]) -> str:
        """The number of a version that has this configuration, which is a new one unless the newest has."""

        def update() -> Description:
            newest = self.version()
            if newest and _configured(newest, configuration):
                return newest
            return dict(self.client.update_agent_runtime(agentRuntimeId=self.runtime_id, **configuration))

        number = str(self._when_free(f"update the runtime {self.runtime_id}", update)["agentRuntimeVersion"])
        if not _configured(found := self.version(number), configuration):
            raise _failure(f"make version {number} of {self.runtime_id}", found)
        return number

    def point(self, name: str, number: str) -> None:
        wanted = {"status": "READY", "liveVersion": number}
        target = {"agentRuntimeId": self.runtime_id, "agentRuntimeVersion": number}

        def move() -> Description:
            found = self.endpoint(name)
            if found is None:
                return dict(self.client.create_agent_runtime_endpoint(name=name, **target))
            if holds(found, wanted):
                return found
            return dict(self.client.update_agent_runtime_endpoint(endpointName=name, **target))

        doing = f"point {name} at version {number} of {self.runtime_id}"
        self._when_free(doing, move)
        if not holds(found := self.endpoint(name), wanted):
            raise _failure(doing, found)

    def delete(self, endpoints: tuple[str, ...]) -> None:
        """Named endpoints first: AgentCore keeps a runtime that has any."""
        with calling_aws(f"delete the runtime {self.runtime_id}"):
            for name in endpoints:
                if self.endpoint(name):
                    self.client.delete_agent_runtime_endpoint(
                        agentRuntimeId=self.runtime_id, endpointName=name
                    )
                    if found := self.endpoint(name):
                        raise _failure(f"delete {name} of {self.runtime_id}", found)
            if self.version():
                self.client.delete_agent_runtime(agentRuntimeId=self.runtime_id)
                if found := self.version():
                    raise _failure(f"delete {self.runtime_id}", found)
