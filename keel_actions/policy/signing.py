"""The `signing` section of platform.yaml."""

from pydantic import Field

from keel_actions.core.model import Model


class SigningPolicy(Model):
    publish_private_names: bool = Field(
        False, description="Sign private repositories with Sigstore too, whose public log shows their names."
    )
