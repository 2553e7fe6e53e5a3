"""What answers as the model. Every backend speaks Bedrock's Converse API, as its JSON is on the wire."""

from typing import TYPE_CHECKING, Any, Protocol

from keel_actions.agent.spec import AgentSpec
from keel_actions.policy.backend import Backend

if TYPE_CHECKING:
    import boto3


class ModelBackend(Protocol):
    @property
    def name(self) -> str:
        """What answers: a model id, or the script's digest."""

    async def converse(self, request: dict[str, Any]) -> dict[str, Any]:
        """Raises TransientError, KeelError when no call can succeed, or Rejected for this request alone."""


class Rejected(Exception):
    """The model refused one request, as Bedrock does with a ValidationException."""


def open_model(
    backend: Backend, spec: AgentSpec, script: bytes | None, *, session: "boto3.Session | None" = None
) -> ModelBackend:
    """The script is never a fallback for a backend that fails."""
    if backend.kind == "script":
        from keel_actions.broker.models.script import ScriptedModel

        return ScriptedModel(script)
    if backend.kind == "bedrock":
        from keel_actions.broker.models.bedrock import Bedrock

        return Bedrock(spec.manifest, backend.url, session)
    from keel_actions.broker.models.providers import Provider

    return Provider(backend)
