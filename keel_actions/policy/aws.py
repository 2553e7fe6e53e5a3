"""The `aws` section of platform.yaml."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from keel_actions.agent.manifest import Manifest, Reach
from keel_actions.core.model import BlankIsEmpty, Model, OneOrMany, Text, as_typed
from keel_actions.core.text import listed

# These become parts of IAM policies, so none but `Principal` admits a wildcard.
AccountId = Annotated[str, Field(pattern=r"^[0-9]{12}$"), BeforeValidator(as_typed)]
RepositoryId = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,18}$"), BeforeValidator(as_typed)]
Branch = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]{0,99}$"), BeforeValidator(as_typed)]
Principal = Annotated[str, Field(pattern=r"^arn:aws:iam::[0-9]{12}:(role|user)/[\w+=,.@/*-]+$")]
Host = Annotated[str, Field(pattern=r"^[a-z0-9-]+(\.[a-z0-9-]+)+$")]
EndpointName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9.-]{0,39}$")]
GuardrailId = Annotated[str, Field(pattern=r"^[a-z0-9]{1,64}$"), BeforeValidator(as_typed)]
Zone = Annotated[str, Field(pattern=r"^[a-z0-9]+-az[0-9]+$")]
# Through its text, so that "443" is a number and true is not.
Whole = Annotated[int, Field(gt=0), BeforeValidator(as_typed)]

# Every agent has these: its code and its call records, its logs, its model.
BASE_ENDPOINTS = ("s3", "logs", "bedrock-runtime")

# AgentCore works in some zones only.
_KNOWN_ZONES = {"us-east-1": ("use1-az1", "use1-az2"), "us-west-2": ("usw2-az1", "usw2-az2")}


class VpcEndpoint(Model):
    """With nothing set, the AWS service of the endpoint's name."""

    service: Annotated[str, Field(pattern=r"^[a-z0-9.-]+$")] | None = Field(
        None, description="The PrivateLink service name of an API of your own."
    )
    hosts: Annotated[tuple[Host, ...], OneOrMany] = Field((), description="The names that agents call it by.")
    port: Annotated[Whole, Field(le=65535)] = 443

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.service and not self.hosts:
            raise ValueError("give the hosts that agents call this service by")
        return self


class AwsPolicy(Model):
    region: Annotated[str, Field(pattern=r"^[a-z]{2}-[a-z]+-[0-9]$")]
    audit_account: AccountId
    repository_id: RepositoryId | None = Field(
        None, description="GitHub's id of this repository. Without it, its workflows get no role."
    )
    default_branch: Branch = Field("main", description="This repository's.")
    operators: Annotated[tuple[Principal, ...], OneOrMany] = Field(
        (), description="The IAM roles of the people who may stop, resume, roll back and run a permit."
    )
    zones: tuple[Zone, Zone] | None = Field(None, description="Two zone ids in which AgentCore works.")
    endpoints: Annotated[dict[EndpointName, Annotated[VpcEndpoint, BlankIsEmpty]], BlankIsEmpty] = Field(
        {}, description="What agents may declare that they reach, beside s3, logs and bedrock-runtime."
    )
    guardrail_ids: Annotated[dict[AccountId, dict[GuardrailId, GuardrailId]], BlankIsEmpty] = Field(
        {}, description="Account -> an approved guardrail's id -> the id of its twin in that account."
    )
    existing_oidc_providers: Annotated[tuple[AccountId, ...], OneOrMany] = Field(
        (), description="Accounts that have GitHub's OIDC provider already; an account can hold only one."
    )
    retention_days: Annotated[Whole, Field(le=36500)] = Field(
        365, description="How long nobody, the account's root included, can delete evidence."
    )
    monthly_budget: Whole = Field(500, description="US dollars an account.")
    alarm_emails: Annotated[tuple[Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$")], ...], OneOrMany] = ()
    baseline_versions: Annotated[Whole, Field(le=20)] = Field(
        1, description="How many versions of the baseline guardrail each account has."
    )
    on_alarm: Literal["notify", "stop"] = Field(
        "notify", description="Whether a refused call or a rejected flow also stops the agent."
    )
    endpoint_url: Text | None = Field(
        None, description="Where every AWS call goes in place of AWS: a stand-in."
    )

    @property
    def usable_zones(self) -> tuple[str, str] | None:
        return self.zones or _KNOWN_ZONES.get(self.region)

    @property
    def all_endpoints(self) -> dict[str, VpcEndpoint]:
        return {**dict.fromkeys(BASE_ENDPOINTS, VpcEndpoint()), **self.endpoints}

    def endpoint_for(self, url: str) -> str | None:
        parts = urlsplit(url)
        # Not parts.port, which raises on a number past 65535.
        port = int(parts.netloc.partition(":")[2] or (443 if parts.scheme == "https" else 80))
        serving = (
            name
            for name, each in self.endpoints.items()
            if parts.hostname in each.hosts and port == each.port
        )
        return next(serving, None)

    def unmet(self, manifest: Manifest) -> Iterator[tuple[str, str]]:
        """What the manifest asks for and this platform cannot give: the field, and a sentence on why."""
        known = self.all_endpoints
        if manifest.model.region != self.region:
            yield (
                "model",
                f"Agents run in {self.region}, and cannot reach a model in {manifest.model.region}.",
            )
        for name in manifest.endpoint_allowlist:
            if name not in known:
                yield "endpoint_allowlist", f"The platform has no endpoint {name}; it has {listed(known)}."
        if manifest.secrets and "secretsmanager" not in known:
            yield "secrets", "The platform has no secretsmanager endpoint."
        for reach in (manifest.access.read, manifest.access.write):
            yield from (("access", reason) for reason in self._out_of_reach(reach))

    def _out_of_reach(self, reach: Reach) -> Iterator[str]:
        if reach.dynamodb and "dynamodb" not in self.endpoints:
            yield "The platform has no dynamodb endpoint."
        for url in reach.http:
            if self.endpoint_for(url) is None:
                yield f"No endpoint of the platform serves the host and port of {url}."
        for name in (*reach.dynamodb, *reach.s3):
            if name.startswith("keel-"):
                yield f"{name} is out of reach: names that start with keel- are the platform's."
