"""tools/*.json: one contract a tool."""

from enum import StrEnum

from pydantic import Field

from keel_actions.core.model import Model, Text
from keel_actions.core.schemas import JsonSchema


class ToolEffect(StrEnum):
    READ = "read"
    WRITE = "write"


class ToolContract(Model):
    editor_schema: str | None = Field(None, alias="$schema", exclude=True, description="For editors only.")
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")
    description: Text = Field(description="What the model is told about the tool.")
    effect: ToolEffect
    input_schema: JsonSchema
    output_schema: JsonSchema
