"""The `aws` section of platform.yaml."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from keel_actions.core.model import Model, Text, as_typed

AccountId = Annotated[str, Field(pattern=r"^[0-9]{12}$"), BeforeValidator(as_typed)]


class AwsPolicy(Model):
    region: Text
    audit_account: AccountId
    endpoint_url: Text | None = Field(
        None, description="Where every AWS call goes in place of AWS: a stand-in."
    )
