"""One filled template and where it goes, and the values that all templates share."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from keel_actions.core.digests import digest_of, digest_of_json
from keel_actions.core.files import replace_file
from keel_actions.core.tiers import Tier
from keel_actions.infra.codes import STACK_TOO_LARGE
from keel_actions.infra.template import Values, fill
from keel_actions.policy.aws import AwsPolicy
from keel_actions.targets.aws import names as fixed
from keel_actions.targets.aws.names import Names

DIGEST_OUTPUT = "TemplateDigest"

_MAX_TEMPLATE_BYTES = 51_200
_GATEWAYS = ("s3", "dynamodb")
_PARTS = {"access": ["stacks_role"], "account": ["boundaries", "access_logs"], "audit": ["access_logs"]}

# What a role and its boundary must both list.
_SHARED = {
    "table_reads": [
        f"dynamodb:{name}" for name in ("BatchGetItem", "DescribeTable", "GetItem", "Query", "Scan")
    ],
    "table_writes": [
        f"dynamodb:{name}"
        for name in ("BatchWriteItem", "ConditionCheckItem", "DeleteItem", "PutItem", "UpdateItem")
    ],
    "runtime_controls": [
        *(f"bedrock-agentcore:{verb}AgentRuntimeEndpoint" for verb in ("Create", "Delete", "Get", "Update")),
        *(
            f"bedrock-agentcore:{name}"
            for name in ("DeleteAgentRuntime", "GetAgentRuntime", "GetResourcePolicy")
        ),
    ],
    "bucket_encryption": {
        "ServerSideEncryptionConfiguration": [{"ServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]
    },
    "no_public_access": dict.fromkeys(
        ("BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"), True
    ),
    "audience": fixed.AUDIENCE,
    "agent_workflow": fixed.AGENT_WORKFLOW,
    "fleet_workflow": fixed.FLEET_WORKFLOW,
    "placeholder_key": fixed.PLACEHOLDER_KEY,
    "registry_table": fixed.REGISTRY_TABLE,
    "trail_log_group": fixed.TRAIL_LOG_GROUP,
    "flow_log_group": fixed.FLOW_LOG_GROUP,
    "dns_log_group": fixed.DNS_LOG_GROUP,
}


class _Dumper(yaml.CSafeDumper):
    """Quotes an account id that starts with 0, which PyYAML would leave to be read as a number."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"0[0-9]+$"), ["0"])


@dataclass(frozen=True)
class Stack:
    name: str
    account: str
    region: str
    # The strictest that it bears on, which a person's profile must have.
    tier: Tier
    template: dict[str, Any]
    # An agent's stack is applied as the bounded keel-stacks role, whoever asks for it.
    role: str | None = None

    def __str__(self) -> str:
        return f"{self.name} in {self.account}"

    @property
    def digest(self) -> str:
        return str(self.template["Outputs"][DIGEST_OUTPUT]["Value"])

    @property
    def body(self) -> str:
        return json.dumps(self.template, separators=(",", ":"))

    def write(self, folder: Path) -> Path:
        path = folder / f"{self.account}-{self.name}.yaml"
        # Through JSON, so that YAML writes no aliases, which CloudFormation does not read.
        text = yaml.dump(json.loads(self.body), Dumper=_Dumper, sort_keys=False, width=200)
        replace_file(path, text.encode(), durable=False)
        return path


def make_stack(name: str, template: str, values: Values, role: str | None = None) -> Stack:
    """Its outputs hold its own digest, so that one read tells whether what is applied is current."""
    values = {**values, "stack": name}
    filled: dict[str, Any] = {"AWSTemplateFormatVersion": "2010-09-09", **fill(template, values)}
    for part in _PARTS.get(template, ()):
        filled["Resources"] |= fill(part, values)["Resources"]
    filled["Outputs"] = {**filled.get("Outputs", {}), DIGEST_OUTPUT: {"Value": digest_of_json(filled)}}
    stack = Stack(name, values["account"], values["region"], values["tier"], filled, role)
    if len(stack.body) > _MAX_TEMPLATE_BYTES:
        raise STACK_TOO_LARGE.error(
            f"The stack {stack} has {len(stack.body)} bytes, and CloudFormation takes {_MAX_TEMPLATE_BYTES}.",
            "Declare fewer endpoints, hosts, tables or prefixes.",
        )
    return stack


def subjects(repository: str) -> list[str]:
    """How a token's `sub` starts. Newer repositories have ids in it, and a rename must not lock one out."""
    owner = repository.partition("/")[0]
    return [f"repo:{owner}/*", f"repo:{owner}@*"]


def logical_id(name: str) -> str:
    return "".join(filter(str.isalnum, name.title())) + digest_of(name.encode())[:4]


def endpoint_values(aws: AwsPolicy, names: Iterable[str]) -> dict[str, list[Values]]:
    found: dict[str, list[Values]] = {"gateways": [], "interfaces": []}
    for name in sorted(set(names)):
        endpoint = aws.all_endpoints[name]
        found["gateways" if name in _GATEWAYS else "interfaces"].append(
            {
                "name": name,
                "id": logical_id(name),
                "service": endpoint.service or f"com.amazonaws.{aws.region}.{name}",
                "port": endpoint.port,
                "is_aws": endpoint.service is None,
                "is_s3": name == "s3",
            }
        )
    return found


def account_values(names: Names, account: str) -> dict[str, Any]:
    region = names.aws.region
    return {
        **_SHARED,
        "account": account,
        "region": region,
        "tier": names.platform.tier_of(
            name
            for name, each in names.platform.environments.items()
            if each.account and account in (each.account, names.aws.audit_account)
        ),
        "audit_account": names.aws.audit_account,
        "platform_repository": names.platform.repository,
        "oidc_provider": fixed.oidc_provider(account),
        "evidence_bucket": names.evidence_bucket,
        "log_bucket": names.log_bucket,
        "artifact_bucket": fixed.artifact_bucket(account, region),
        "access_log_bucket": f"keel-access-logs-{account}-{region}",
        "registry_arn": names.registry_arn,
        "data_services": [f"{name}.{region}.amazonaws.com" for name in (*_GATEWAYS, "secretsmanager")],
    }
