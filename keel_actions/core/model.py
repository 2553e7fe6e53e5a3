"""The base of every model, and the field types that forgive how people type YAML."""

import json
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict

_NUMBER = re.compile(r"((?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,17})?)( ?%)?")


class Model(BaseModel):
    # Deferred, so that a verb pays only for the models that it uses.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class TypedFloat(float):
    """A YAML number that remembers its spelling, so that 1.10 stays "1.10" in a text field."""

    typed: str

    def __init__(self, typed: str) -> None:
        self.typed = typed


def as_typed(value: Any) -> Any:
    """The text that a scalar was typed as; anything else is left for validation to refuse."""
    if type(value) is str:
        return value
    if isinstance(value, TypedFloat):
        return value.typed
    if isinstance(value, int | float):
        return str(value).lower()
    return value


def _as_number(value: Any) -> Any:
    """A number in quotes, or a share in per cent."""
    if isinstance(value, str) and (typed := _NUMBER.fullmatch(value)):
        return json.loads(typed[1] + ("e-2" if typed[2] else ""))
    return value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _as_mapping(value: Any) -> Any:
    return {} if value is None else value


OneOrMany = BeforeValidator(_as_list)
BlankIsEmpty = BeforeValidator(_as_mapping)
MaybeQuoted = BeforeValidator(_as_number)

AnyText = Annotated[str, BeforeValidator(as_typed)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(as_typed)]
Texts = Annotated[tuple[Text, ...], OneOrMany]
Count = Annotated[int, Strict(), Field(ge=0), MaybeQuoted]
SLUG = r"^[a-z][a-z0-9-]{0,29}$"
Slug = Annotated[str, Field(pattern=SLUG)]
