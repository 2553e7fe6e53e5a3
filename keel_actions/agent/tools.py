"""tools/*.json: one contract a tool."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from keel_actions.core.model import Model, Text
from keel_actions.core.schemas import JsonSchema
from keel_actions.core.seat import SeatName

# All that a write tool's code can import beside the standard library: boto3, and what it needs.
EXECUTOR_PACKAGES = ("boto3", "botocore", "certifi", "dateutil", "jmespath", "s3transfer", "urllib3")


class ToolEffect(StrEnum):
    READ = "read"
    WRITE = "write"


class WriteTerms(Model):
    seat: SeatName = Field(description="Whose key permits a call.")
    target: Text = Field(description="The argument that names what is changed.")
    postcondition: dict[str, Any] = Field(
        min_length=1, description='Fields of the state after the call. "${NAME}" stands for an argument.'
    )


class ToolContract(Model):
    editor_schema: str | None = Field(None, alias="$schema", exclude=True, description="For editors only.")
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")
    description: Text = Field(description="What the model is told about the tool.")
    effect: ToolEffect
    input_schema: JsonSchema
    output_schema: JsonSchema = Field(description="What it returns; for a write tool, the target's state.")
    write: WriteTerms | None = Field(None, description="Required when effect is write.")

    @property
    def code_path(self) -> str:
        """Of a write tool."""
        return f"tools/{self.name}.py"

    @property
    def drafting_name(self) -> str:
        """What the model is given in a write tool's place."""
        return f"propose_{self.name}"
