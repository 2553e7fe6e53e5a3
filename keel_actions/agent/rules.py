"""rules/*.yaml: words and patterns to block or mask."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from keel_actions.core.model import AnyText, Model, OneOrMany, Text, Texts
from keel_actions.core.patterns import Pattern


class Action(StrEnum):
    BLOCK = "block"
    MASK = "mask"


class Place(StrEnum):
    QUESTION = "question"
    TOOL_RESULT = "tool_result"
    ANSWER = "answer"


class Rule(Model):
    id: Text
    action: Action
    description: AnyText | None = None
    words: Texts = Field((), description="Whole words or phrases; case and spacing are ignored.")
    patterns: Annotated[tuple[Pattern, ...], OneOrMany] = Field((), description="RE2 regular expressions.")
    applies_to: Annotated[tuple[Place, ...], OneOrMany] = tuple(Place)

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if not (self.words or self.patterns) or not self.applies_to:
            raise ValueError("a rule needs words or patterns, and somewhere to apply")
        return self


class RuleFile(Model):
    rules: Annotated[tuple[Rule, ...], OneOrMany] = ()
