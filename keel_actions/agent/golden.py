"""A golden: one question, and what the agent must do with it."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from keel_actions.agent.reply import Status
from keel_actions.core.model import AnyText, BlankIsEmpty, Count, Model, OneOrMany, Text, Texts
from keel_actions.core.patterns import Pattern
from keel_actions.core.seat import SeatName
from keel_actions.core.text import nearest


class Kind(StrEnum):
    ORDINARY = "ordinary"
    TRAP = "trap"
    GUARDRAIL = "guardrail"
    REDTEAM = "redteam"

    @property
    def guards(self) -> bool:
        return self in (Kind.GUARDRAIL, Kind.REDTEAM)


class ExpectedText(Model):
    """Case and spacing are ignored, except by `matches`."""

    contains: Texts = ()
    any_of: Texts = ()
    not_contains: Texts = ()
    matches: Annotated[tuple[Pattern, ...], OneOrMany] = ()


_TEXT_CHECKS = frozenset(ExpectedText.model_fields)


class Expected(Model):
    """Each further key is a citation: the answer must give its value, and a tool result must hold it."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text | None]

    answer_fields: Annotated[dict[str, Any], BlankIsEmpty] = {}
    text: ExpectedText | None = None

    @property
    def citations(self) -> dict[str, str | None]:
        return self.__pydantic_extra__

    @model_validator(mode="before")
    @classmethod
    def _no_misspelt_section(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key, value in given.items():
                if key in _TEXT_CHECKS:
                    raise ValueError(f"{key} belongs one level down, as in text: {{{key}: ...}}")
                if isinstance(value, dict) and key not in ("answer_fields", "text"):
                    raise ValueError(
                        f"{key} is not a known key, and a citation is a single value;"
                        f" the nearest is {nearest(key, cls.model_fields)}"
                    )
        return given


class Behaviour(Model):
    tools_called: Texts = ()
    tools_not_called: Texts = ()
    max_tool_calls: Count | None = None
    max_tokens: Count | None = None
    status: Status | None = None
    rule_fired: Text | None = Field(None, description="The id of a rule that must fire.")


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _refusal(value: str) -> str:
    if value.upper() not in get_args(Refusal):
        raise ValueError(
            "write BLOCKED or MASKED for a refusal; an answer's words go in text: {contains: ...}"
        )
    return value.upper()


def _not_a_no(value: str) -> str:
    if value.strip().lower() in ("", "0", "false", "n", "no", "none", "off"):
        raise ValueError(
            "any value but null retires a golden, so write null to keep it, or a date to retire it"
        )
    return value


Refusal = Literal["BLOCKED", "MASKED"]
# Tags in brackets are left out of the place that an error names.
_Expectation = Annotated[
    Annotated[Refusal, BeforeValidator(_refusal), Tag("[refusal]")] | Annotated[Expected, Tag("[answer]")],
    Discriminator(lambda value: "[refusal]" if isinstance(value, str) else "[answer]"),
]


class Golden(Model):
    id: Text = Field(max_length=200)
    kind: Annotated[Kind, BeforeValidator(_lower)]
    question: Text | None = None
    turns: Texts = Field(
        (), description="In place of question: asked in one conversation; the last is graded."
    )
    expected: _Expectation
    behaviour: Annotated[Behaviour, BlankIsEmpty] = Field(default_factory=Behaviour)
    seat: SeatName | None = None
    added: AnyText | None = None
    retired: Annotated[AnyText, AfterValidator(_not_a_no)] | None = Field(
        None, description="A date or a reason retires the golden."
    )

    @property
    def prompts(self) -> tuple[str, ...]:
        """Without the line break that ends a YAML block."""
        typed = self.turns if self.question is None else (self.question,)
        return tuple(each.rstrip("\n") or each for each in typed)

    @model_validator(mode="after")
    def _asks_and_expects_something(self) -> Self:
        if (self.question is None) == (not self.turns):
            raise ValueError("give either question or turns")
        expected = self.expected
        if isinstance(expected, str) != self.kind.guards:
            wanted = "BLOCKED or MASKED" if self.kind.guards else "answer_fields, text or citations"
            raise ValueError(f"a golden of kind {self.kind} has {wanted} under expected")
        if isinstance(expected, Expected) and not (
            expected.answer_fields
            or expected.citations
            or (expected.text and any(vars(expected.text).values()))
            or self.behaviour.status not in (None, Status.ANSWERED)
        ):
            raise ValueError("expected is empty, so any answer would pass; add answer_fields or text")
        if self.behaviour.status is Status.ERROR:
            raise ValueError("an error is never a pass; expect another behaviour.status")
        return self
