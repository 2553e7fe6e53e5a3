"""platform.yaml as a whole."""

from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from keel_actions.agent.manifest import GuardrailPin
from keel_actions.agent.rules import Rule
from keel_actions.core.documents import load_yaml
from keel_actions.core.files import shipped
from keel_actions.core.model import BlankIsEmpty, Count, Model, OneOrMany, Slug, Text, Texts, as_typed
from keel_actions.core.seat import Login
from keel_actions.core.tiers import Tier, strictest
from keel_actions.policy.aws import AccountId, AwsPolicy
from keel_actions.policy.backend import Backend
from keel_actions.policy.baselines import BaselinePolicy
from keel_actions.policy.signing import SigningPolicy

Architecture = Literal["aarch64", "x86_64"]


class Stage(StrEnum):
    CHECK = "check"
    EVAL = "eval"
    SHIP = "ship"


class Environment(Model):
    tier: Tier
    account: AccountId | None = Field(None, description="The AWS account that its agents run in.")


class ApprovedModel(Model):
    id: Text
    regions: Texts
    profiles: Texts = ()
    end_of_life: date | None = None
    successor: Text | None = Field(None, description="The approved model that upgrades move agents to.")


class ApprovedGuardrail(GuardrailPin):
    until: date | None = Field(None, description="The last day of a version that a newer one replaces.")


class Steward(Model):
    login: Login
    key: Text = Field(description="An OpenSSH public key.")


class Platform(Model):
    format: Literal[1] = 1
    repository: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] = Field(
        description="This one, as ORG/NAME."
    )
    app_id: Annotated[int, Field(gt=0)] | None = Field(None, description="The id of the fleet's GitHub App.")
    stage: Stage
    backend: Annotated[Backend, BlankIsEmpty] = Field(default_factory=Backend)
    architecture: Architecture = "aarch64"
    python: Annotated[str, Field(pattern=r"^3\.1[1-9]$"), BeforeValidator(as_typed)] = "3.12"
    environments: dict[Slug, Environment]
    models: Annotated[tuple[ApprovedModel, ...], OneOrMany]
    end_of_life_warning_days: Count = 90
    guardrails: Annotated[tuple[ApprovedGuardrail, ...], OneOrMany]
    stewards: Annotated[tuple[Steward, ...], OneOrMany] = ()
    rules: Annotated[tuple[Rule, ...], OneOrMany] = ()
    baselines: Annotated[BaselinePolicy, BlankIsEmpty] = Field(default_factory=BaselinePolicy)
    signing: Annotated[SigningPolicy, BlankIsEmpty] = Field(default_factory=SigningPolicy)
    aws: AwsPolicy | None = None

    def tier_of(self, environments: Iterable[str]) -> Tier:
        """The strictest among them. An environment that the platform does not know is production."""
        known = self.environments
        return strictest(known[name].tier if name in known else Tier.PRODUCTION for name in environments)


def load_platform(path: Path | None = None) -> Platform:
    path = path or shipped("platform.yaml")
    return load_yaml(Platform, str(path), path.read_bytes(), mentions=200)
