"""manifest.yaml: what an agent is, who holds its seats, and what it may reach."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, Strict

from keel_actions.core.model import AnyText, BlankIsEmpty, Model, OneOrMany, Slug, Text, Texts, as_typed
from keel_actions.core.seat import Login, SeatName, seat_spelling

EVERY_ENVIRONMENT = "*"


class Rollout(StrEnum):
    ALL_AT_ONCE = "all-at-once"
    RETIRED = "retired"


class ModelPin(Model):
    id: Text = Field(description="A Bedrock model id that the platform approves.")
    region: Text
    profile: Text | None = Field(None, description="The inference profile to call the model through.")

    @property
    def invoked_id(self) -> str:
        return self.profile or self.id


class GuardrailPin(Model):
    id: Text
    version: Text


# No wildcard or policy variable fits these, since they become IAM resources.
TableName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{3,255}$")]
BucketPrefix = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{2,62}(/[A-Za-z0-9_./=-]*)?$")]
BaseUrl = Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]{1,5})?(/[A-Za-z0-9_./~-]*)?$")]
SecretName = Annotated[str, Field(pattern=r"^[A-Za-z0-9/_+=.@-]{1,512}$")]


def _not_reserved(name: str) -> str:
    if name.startswith("KEEL_"):
        raise ValueError("names that start with KEEL_ steer the harness; choose another")
    return name


VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$"), AfterValidator(_not_reserved)]


class Reach(Model):
    dynamodb: Annotated[tuple[TableName, ...], OneOrMany] = Field((), description="Table names.")
    s3: Annotated[tuple[BucketPrefix, ...], OneOrMany] = Field((), description="BUCKET or BUCKET/PREFIX.")
    http: Annotated[tuple[BaseUrl, ...], OneOrMany] = Field((), description="Base URLs.")


class Access(Model):
    read: Annotated[Reach, BlankIsEmpty] = Field(
        default_factory=Reach, description="What the agent may read."
    )
    write: Annotated[Reach, BlankIsEmpty] = Field(
        default_factory=Reach, description="What a permitted write tool may change. The agent never can."
    )


def _by_environment(value: Any) -> Any:
    return value if isinstance(value, dict) else {EVERY_ENVIRONMENT: value}


def _each_seat_once(seats: Any) -> Any:
    if isinstance(seats, dict) and len({seat_spelling(name) for name in seats}) < len(seats):
        raise ValueError("one seat is written twice, in two spellings; keep one")
    return seats


def _module_and_function(entrypoint: Any) -> Any:
    module, _, function = str(entrypoint).partition(":")
    if not all(name.isidentifier() for name in (*module.split("."), function)):
        raise ValueError("write it as module:function, like desk.agent:answer")
    return entrypoint


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len(set(names)) < len(names):
        raise ValueError("name at least one environment, and each only once")
    return names


Seats = Annotated[
    dict[SeatName, Annotated[tuple[Login, ...], OneOrMany]], BeforeValidator(_each_seat_once), BlankIsEmpty
]
Setting = Annotated[dict[str, AnyText], BeforeValidator(_by_environment)]
Secret = Annotated[dict[str, SecretName], BeforeValidator(_by_environment)]
Version = Annotated[str, Field(pattern=r"^v?[0-9]{1,9}(\.[0-9]{1,9}){0,2}$"), BeforeValidator(as_typed)]
# The pattern is for editors too; the validator says the same in words.
Entrypoint = Annotated[
    str, Field(pattern=r"^[A-Za-z_][\w.]*:[A-Za-z_]\w*$"), BeforeValidator(_module_and_function)
]


class Manifest(Model):
    name: Slug = Field(description="Lower-case letters, digits and hyphens; at most 30.")
    description: AnyText | None = None
    rollout: Rollout = Rollout.ALL_AT_ONCE
    version: Text
    platform_version: Version | None = Field(None, description="The oldest Keel that this agent works with.")
    model: ModelPin
    guardrail: GuardrailPin
    max_tokens_per_session: Annotated[int, Strict(), Field(gt=0)] = 50_000
    seats: Seats = Field(description="Each seat's login, or a list of logins.")
    environments: Annotated[tuple[Slug, ...], OneOrMany, AfterValidator(_distinct)] = ("development",)
    endpoint_allowlist: Texts = Field(
        (), description="Services that the agent reaches through a VPC endpoint."
    )
    access: Annotated[Access, BlankIsEmpty] = Field(default_factory=Access)
    secrets: Annotated[dict[VariableName, Secret], BlankIsEmpty] = Field(
        {}, description="Variable -> a Secrets Manager name, or one name for each environment."
    )
    entrypoint: Entrypoint | None = Field(
        None, description="module:function of an agent that the harness does not build itself."
    )
    env: Annotated[dict[VariableName, Setting], BlankIsEmpty] = Field(
        {}, description="Variable -> a value, or one value for each environment."
    )


def for_environment(variables: dict[str, dict[str, str]], environment: str) -> dict[str, str]:
    """A manifest's `env` or `secrets`, as one environment sees them."""
    chosen = {
        name: values.get(environment, values.get(EVERY_ENVIRONMENT)) for name, values in variables.items()
    }
    return {name: value for name, value in chosen.items() if value is not None}
