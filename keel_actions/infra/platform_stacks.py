"""The stacks that platform.yaml alone decides, in the order in which they are applied."""

from collections.abc import Iterator
from pathlib import Path

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.findings import Finding, KeelError
from keel_actions.infra.relay_stack import relay_stacks
from keel_actions.infra.stack import Stack, account_values, endpoint_values, logical_id, make_stack, subjects
from keel_actions.infra.template import Values
from keel_actions.policy.platform import Platform, Stage
from keel_actions.targets.aws import halt
from keel_actions.targets.aws.names import DNS_LOG_GROUP, FLOW_LOG_GROUP, TRAIL_LOG_GROUP, Names

AUDIT_STACK = "keel-audit"
ACCOUNT_STACK = "keel-account"
NETWORK_STACK = "keel-network"
WATCH_STACK = "keel-watch"

_AUDIT_BOUNDARIES = {"keel-evidence-boundary": ["reader", "recorder"]}
_AGENT_BOUNDARIES = {
    "keel-agent-boundary": ["runtime", "executor"],
    "keel-pipeline-boundary": ["eval", "deploy"],
    "keel-write-boundary": ["write"],
}
_ALARMS = {"RefusedCalls": TRAIL_LOG_GROUP, "RejectedFlows": FLOW_LOG_GROUP, "BlockedNames": DNS_LOG_GROUP}


def _contradictions(names: Names) -> Iterator[tuple[str, str]]:
    aws, platform = names.aws, names.platform
    if aws.audit_account in names.accounts:
        yield (
            "The audit account also runs agents, so their administrators could change the evidence.",
            "Give aws.audit_account an account of its own.",
        )
    if not aws.operators:
        yield "Nobody could stop an agent.", "List the IAM roles of the people on call in aws.operators."
    if platform.stage is Stage.SHIP and aws.usable_zones is None:
        yield (
            f"Keel does not know in which zones of {aws.region} AgentCore works.",
            "Set aws.zones to two of the zone ids that AgentCore's VPC guide lists.",
        )
    if not any(aws.region in model.regions for model in platform.models):
        yield f"No approved model is in {aws.region}.", "Add the region to a model, or change aws.region."
    if not platform.guardrails:
        yield (
            "No guardrail is approved.",
            "List one under guardrails; apply tells you the baseline's real id.",
        )


def _access(names: Names, account: str) -> Values:
    aws, is_audit = names.aws, account == names.aws.audit_account
    boundaries = _AUDIT_BOUNDARIES if is_audit else _AGENT_BOUNDARIES
    return {
        "is_audit": is_audit,
        "hosts_agents": not is_audit,
        "oidc_resources": [] if account in aws.existing_oidc_providers else ["GitHub"],
        "operators": list(aws.operators),
        "operator_accounts": sorted({arn.split(":")[4] for arn in aws.operators}),
        "platform_repository_id": aws.repository_id,
        "platform_ref": f"refs/heads/{aws.default_branch}",
        "platform_subjects": subjects(names.platform.repository),
        "bounded_roles": [{"boundary": name, "kinds": kinds} for name, kinds in boundaries.items()],
    }


def _account(names: Names, account: str) -> Values:
    aws, guardrails = names.aws, names.platform.guardrails
    models = [model for model in names.platform.models if aws.region in model.regions]
    return {
        "models": [model.id for model in models],
        "global_models": [
            model.id for model in models if any(profile.startswith("global.") for profile in model.profiles)
        ],
        "profile_arns": [
            f"arn:aws:bedrock:{aws.region}:{account}:inference-profile/{profile}"
            for model in models
            for profile in model.profiles
        ],
        "guardrail_arns": sorted({names.guardrail_arn(account, pin) for pin in guardrails}),
        "guardrail_versions": [f"{names.guardrail_arn(account, pin)}:{pin.version}" for pin in guardrails],
        "baseline_versions": [
            {"number": number, "earlier": [f"GuardrailVersion{each}" for each in range(1, number)]}
            for number in range(1, aws.baseline_versions + 1)
        ],
        "newest_baseline": aws.baseline_versions,
        "is_home": account == names.home_account,
        "other_accounts": names.accounts[1:],
        "monthly_budget": aws.monthly_budget,
        "alarm_emails": [{"id": logical_id(each), "address": each} for each in sorted(set(aws.alarm_emails))],
    }


def _network(names: Names, account: str) -> Values:
    aws = names.aws
    zones = aws.usable_zones or ()
    known = {f"*.s3.{aws.region}.amazonaws.com"}
    if "dynamodb" in aws.endpoints:
        # Newer SDKs call DynamoDB by a name that holds the account.
        known.add(f"{account}.ddb.{aws.region}.amazonaws.com")
    for name, endpoint in aws.all_endpoints.items():
        known.update(endpoint.hosts or [f"{name}.{aws.region}.amazonaws.com"])
    if aws.region == "us-east-1":
        known.update(["s3.amazonaws.com", "*.s3.amazonaws.com"])
    return {
        **endpoint_values(aws, aws.all_endpoints),
        "zones": [
            {"number": number, "zone": zone, "block": f"10.64.{16 * number}.0/20"}
            for number, zone in enumerate(zones)
        ],
        "first_zone": min(zones, default=None),
        "known_names": sorted(known),
        "own_hosts": [
            {"id": logical_id(name), "host": host, "host_id": logical_id(host)}
            for name, endpoint in aws.endpoints.items()
            if endpoint.service
            for host in endpoint.hosts
        ],
    }


def _watch(names: Names) -> Values:
    return {
        "watched_roles": ["runtime", "executor", "write"],
        "alarms": [{"metric": metric, "group": group} for metric, group in _ALARMS.items()],
        "stops": names.aws.on_alarm == "stop",
        "stopper_source": Path(halt.__file__).read_text(),
    }


def platform_stacks(platform: Platform) -> list[Stack]:
    """Before stage `ship` there is no network to pay for, and only the accounts that evals need."""
    names = Names(platform)
    problems: list[Finding] = [
        FILE_INVALID.finding(*each, path="platform.yaml") for each in _contradictions(names)
    ]
    if problems:
        raise KeelError(*problems)

    def stack(template: str, account: str, values: Values) -> Stack:
        shared = {"accounts": names.accounts, "retention_days": names.aws.retention_days}
        return make_stack(
            f"keel-{template}", template, {**account_values(names, account), **shared, **values}
        )

    audit, ships = names.aws.audit_account, platform.stage is Stage.SHIP
    stacks = [stack("access", audit, _access(names, audit)), stack("audit", audit, {})]
    for account in names.accounts if ships else [names.home_account]:
        stacks.append(stack("access", account, _access(names, account)))
        stacks.append(stack("account", account, _account(names, account)))
        if ships:
            stacks.append(stack("network", account, _network(names, account)))
            stacks.append(stack("watch", account, _watch(names)))
    return [*stacks, *relay_stacks(names)]
