"""The name of everything on AWS. The templates make these, and the target finds them by these."""

from dataclasses import dataclass
from typing import Literal

from keel_actions.agent.manifest import GuardrailPin, Manifest, Reach, for_environment
from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.digests import digest_of, digest_of_json
from keel_actions.policy.aws import AwsPolicy
from keel_actions.policy.platform import Platform

AUDIENCE = "sts.amazonaws.com"
AGENT_WORKFLOW = ".github/workflows/agent.yml@refs/tags/v1"
FLEET_WORKFLOW = ".github/workflows/fleet.yml"

# Partition key `agent`, sort key `environment`.
REGISTRY_TABLE = "keel-registry"
TRAIL_LOG_GROUP, FLOW_LOG_GROUP, DNS_LOG_GROUP = "/keel/trail", "/keel/flows", "/keel/dns"
PLACEHOLDER_KEY = "_enrolment/placeholder.zip"
SIGNING_ALGORITHM = "ECDSA_SHA_256"


def _role(account: str, name: str) -> str:
    return f"arn:aws:iam::{account}:role/keel-{name}"


def oidc_provider(account: str) -> str:
    return f"arn:aws:iam::{account}:oidc-provider/token.actions.githubusercontent.com"


def operator_role(account: str) -> str:
    """One in the audit account, and one in each agent account."""
    return _role(account, "operator")


def platform_role(account: str) -> str:
    """The fleet workflow's, which makes change sets for agents' stacks."""
    return _role(account, "platform")


def stacks_role(account: str) -> str:
    """What CloudFormation acts as on agents' stacks."""
    return _role(account, "stacks")


def reach_digest(manifest: Manifest | None, environment: str) -> str:
    """Names all that an agent's stack takes from its manifest. With no manifest, the digest of no reach."""

    def entries(label: str, reach: Reach) -> list[str]:
        return [f"{label} {kind} {name}" for kind, names in reach for name in names]

    declared = []
    if manifest:
        declared = [
            *(f"endpoint {name}" for name in manifest.endpoint_allowlist),
            *(f"secret {name}" for name in for_environment(manifest.secrets, environment).values()),
            *entries("read", manifest.access.read),
            *entries("write", manifest.access.write),
        ]
    return digest_of_json(sorted(set(declared)))


@dataclass(frozen=True)
class Place:
    """One agent in one environment."""

    agent: str
    environment: str
    account: str
    region: str

    @property
    def stem(self) -> str:
        # The digest keeps a-b in c apart from a in b-c, and long names within AWS's limits.
        digest = digest_of(f"{self.agent}/{self.environment}".encode())[:8]
        return f"{f'{self.agent}-{self.environment}'[:32]}-{digest}"

    @property
    def stack(self) -> str:
        return f"keel-agent-{self.stem}"

    @property
    def runtime_name(self) -> str:
        return self.stem.replace("-", "_")

    @property
    def executor_name(self) -> str:
        return f"{self.runtime_name}_exec"

    def role(self, kind: Literal["deploy", "runtime", "executor", "write"]) -> str:
        return _role(self.account, f"{kind}-{self.stem}")

    @property
    def artifact_bucket(self) -> str:
        return artifact_bucket(self.account, self.region)

    @property
    def artifact_prefix(self) -> str:
        return f"{self.agent}/{self.environment}/"


def artifact_bucket(account: str, region: str) -> str:
    return f"keel-artifacts-{account}-{region}"


@dataclass(frozen=True)
class Names:
    platform: Platform

    @property
    def aws(self) -> AwsPolicy:
        if self.platform.aws is None:
            raise FILE_INVALID.error(
                "platform.yaml has no aws section.",
                "Add one, as docs/maintainers.md shows.",
                path="platform.yaml",
            )
        return self.platform.aws

    @property
    def accounts(self) -> list[str]:
        """The agent accounts. The first holds the registry and the eval roles."""
        accounts = [each.account for each in self.platform.environments.values() if each.account]
        if not accounts:
            raise FILE_INVALID.error(
                "No environment in platform.yaml has an account.",
                "Give each environment that agents use an `account`.",
                path="platform.yaml",
            )
        return list(dict.fromkeys(accounts))

    @property
    def home_account(self) -> str:
        return self.accounts[0]

    def place(self, agent: str, environment: str) -> Place:
        known = self.platform.environments.get(environment)
        if known is None or known.account is None:
            raise FILE_INVALID.error(
                f"platform.yaml gives the environment {environment} no account.",
                f"Set environments.{environment}.account, or use another environment.",
                path="platform.yaml",
            )
        return Place(agent, environment, known.account, self.aws.region)

    @property
    def evidence_bucket(self) -> str:
        return f"keel-evidence-{self.aws.audit_account}-{self.aws.region}"

    @property
    def log_bucket(self) -> str:
        return f"keel-logs-{self.aws.audit_account}-{self.aws.region}"

    @property
    def registry_arn(self) -> str:
        """Give it as TableName, so that roles of the other agent accounts find the table too."""
        return f"arn:aws:dynamodb:{self.aws.region}:{self.home_account}:table/{REGISTRY_TABLE}"

    def eval_role(self, agent: str) -> str:
        return _role(self.home_account, f"eval-{agent}")

    def reader_role(self, agent: str) -> str:
        return _role(self.aws.audit_account, f"reader-{agent}")

    def recorder_role(self, agent: str) -> str:
        return _role(self.aws.audit_account, f"recorder-{agent}")

    def eval_stack(self, agent: str) -> str:
        return f"keel-eval-{agent}"

    def evidence_stack(self, agent: str) -> str:
        return f"keel-evidence-{agent}"

    def release_key(self, agent: str) -> str:
        return self._key(f"release/{agent}")

    def pull_request_key(self, agent: str) -> str:
        return self._key(f"pr/{agent}")

    @property
    def operator_key(self) -> str:
        return self._key("operator")

    def _key(self, name: str) -> str:
        return f"arn:aws:kms:{self.aws.region}:{self.aws.audit_account}:alias/keel/{name}"

    def guardrail_arn(self, account: str, pin: GuardrailPin) -> str:
        """Bedrock gives a guardrail another id in each account."""
        local = self.aws.guardrail_ids.get(account, {}).get(pin.id, pin.id)
        return f"arn:aws:bedrock:{self.aws.region}:{account}:guardrail/{local}"
