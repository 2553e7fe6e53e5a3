"""The `backend` section of platform.yaml: what stands behind the broker."""

from typing import Literal

from pydantic import Field

from keel_actions.core.model import Model, Text


class Backend(Model):
    kind: Literal["script", "bedrock", "ollama", "openai", "anthropic"] = "script"
    url: Text | None = Field(None, description="The provider's address, where it is not the usual one.")
    model: Text | None = Field(None, description="The provider's name for the model. Bedrock uses the pin.")
