"""The `signing` section of platform.yaml."""

from typing import Any

from pydantic import Field

from keel_actions.core.model import Model


class SigningPolicy(Model):
    publish_private_names: bool = Field(
        False, description="Sign private repositories with Sigstore too, whose public log shows their names."
    )
    trust_config: dict[str, Any] | None = Field(
        None, description="The client trust configuration of a Sigstore to use in place of the public one."
    )
