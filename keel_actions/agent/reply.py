"""What an agent sends back from POST /invocations."""

from enum import StrEnum
from typing import Any

from pydantic import ConfigDict, Field

from keel_actions.core.model import Model

# What the scripted model says in place of an answer, before the cause.
_GAVE_UP = "The scripted model "


def giving_up(cause: str) -> str:
    return _GAVE_UP + cause


def gave_up(answer: Any) -> bool:
    return isinstance(answer, str) and _GAVE_UP in answer


class Status(StrEnum):
    ANSWERED = "answered"
    BLOCKED = "blocked"
    MASKED = "masked"
    HUMAN_GO_REQUIRED = "HUMAN_GO_REQUIRED"
    ERROR = "error"


class _Wire(Model):
    # Other people's agents speak this too, and may say more than Keel asks.
    model_config = ConfigDict(extra="ignore")


class ToolCall(_Wire):
    name: str
    input: Any = None
    result: Any = None
    failed: bool = False


class Usage(_Wire):
    input_tokens: int = Field(0, ge=0)
    output_tokens: int = Field(0, ge=0)

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class Reply(_Wire):
    status: Status = Status.ANSWERED
    # An object, or the model's text, which may hold one.
    answer: Any = None
    # None when the agent does not say, which is not the same as none.
    tool_calls: tuple[ToolCall, ...] | None = None
    usage: Usage | None = None
    rules_fired: tuple[str, ...] = ()
    # The cause when status is error, and whether asking again may help, as after throttling.
    error: str | None = None
    retryable: bool = False
    # The digest of the bundle that answered, as its runtime was told it.
    bundle: str | None = None
    # The drafted write, when status is HUMAN_GO_REQUIRED.
    proposal: dict[str, Any] | None = None
