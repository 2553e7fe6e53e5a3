"""The `baselines` section of platform.yaml, and the item that it shares with Keel's own baselines."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from keel_actions.core.model import BlankIsEmpty, Model, OneOrMany, Text, Texts
from keel_actions.core.tiers import Severity

SomeTexts = Annotated[Texts, Field(min_length=1)]


class Related(Model):
    type: Text
    by: Text = Field(description="Its property that refers to the judged resource.")
    name: Text | None = Field(None, description="The judged resource's property that `by` may repeat.")
    within: bool = Field(False, description="The reference may be a part of a longer text.")
    reads: Texts = ()


class Item(Model):
    id: Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,59}$")]
    severity: Severity
    types: SomeTexts = Field(description="The CloudFormation resource types that it applies to.")
    reads: SomeTexts = Field(description="Dotted paths of the properties that decide. Checks see no others.")
    related: Annotated[tuple[Related, ...], OneOrMany] = Field(
        (), description="Resources that expressions see as `Related`."
    )
    any_value: Texts = Field((), description="Keys under which a value need not be known before deployment.")
    checkov: Texts = Field((), description="Ids of Checkov's checks, which must all pass.")
    fails_when: Text | None = Field(None, description="A custom policy: JMESPath over the properties.")
    unless: Text | None = Field(None, description="JMESPath that says where the item has no meaning.")
    secret: bool = Field(False, description="Never show the values that it reads.")
    needs: Text
    reason: Text
    fix: Text

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.checkov or self.fails_when):
            raise ValueError("an item needs checkov, fails_when or both")
        return self


class BaselinePolicy(Model):
    severities: Annotated[dict[str, Severity], BlankIsEmpty] = Field(
        {}, description="Items to treat as more severe than Keel does."
    )
    items: Annotated[tuple[Item, ...], OneOrMany] = Field((), description="Items on top of Keel's.")
