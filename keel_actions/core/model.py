"""The base of every model, and the field types that forgive how people type YAML."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict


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
    if isinstance(value, TypedFloat):
        return value.typed
    if isinstance(value, int | float):
        return str(value).lower()
    return value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _as_mapping(value: Any) -> Any:
    return {} if value is None else value


OneOrMany = BeforeValidator(_as_list)
BlankIsEmpty = BeforeValidator(_as_mapping)

AnyText = Annotated[str, BeforeValidator(as_typed)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(as_typed)]
Texts = Annotated[tuple[Text, ...], OneOrMany]
Count = Annotated[int, Strict(), Field(ge=0)]
SLUG = r"^[a-z][a-z0-9-]{0,29}$"
Slug = Annotated[str, Field(pattern=SLUG)]
