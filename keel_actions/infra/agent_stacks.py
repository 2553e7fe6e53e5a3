"""An agent's stacks: the inventory says whose they are, and the ruled manifest what they may reach."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from keel_actions.agent.manifest import Manifest, Reach, Rollout, for_environment
from keel_actions.core.findings import Finding, KeelError
from keel_actions.infra.codes import INVENTORY_MISMATCH, REACH_UNMET, STACK_TOO_LARGE
from keel_actions.infra.stack import Stack, account_values, endpoint_values, make_stack, subjects
from keel_actions.infra.template import Values, fill
from keel_actions.policy.aws import BASE_ENDPOINTS, AwsPolicy
from keel_actions.policy.platform import Platform, Stage
from keel_actions.targets.aws.halt import INVOKE_ACTIONS
from keel_actions.targets.aws.names import Names, Place, reach_digest, stacks_role

# IAM's limit on one role's inline policies, less the room that a stop needs.
_MAX_POLICY_CHARACTERS = 10_240 - 400


class Enrolled(Protocol):
    """What the stacks take from fleet/NAME.yaml."""

    @property
    def name(self) -> str: ...
    @property
    def repository(self) -> str: ...
    @property
    def repository_id(self) -> str | None: ...
    @property
    def default_branch(self) -> str: ...
    @property
    def environments(self) -> tuple[str, ...]: ...
    @property
    def security_holder(self) -> str: ...


def _objections(aws: AwsPolicy, enrolled: Enrolled, manifest: Manifest | None) -> Iterator[Finding]:
    path = f"fleet/{enrolled.name}.yaml"
    if enrolled.repository_id is None:
        fix = f"Set repository_id to what this prints:\n  gh api repos/{enrolled.repository} --jq .id"
        yield INVENTORY_MISMATCH.finding(f"{enrolled.name} is bound to no repository id.", fix, path=path)
    if manifest is None:
        return
    if manifest.name != enrolled.name:
        message = f"The manifest is that of {manifest.name}, not of {enrolled.name}."
        yield INVENTORY_MISMATCH.finding(message, "Make the two names agree.", path=path)
    for environment in manifest.environments:
        if environment not in enrolled.environments:
            message = f"The manifest asks for {environment}, where {enrolled.name} is not enrolled."
            yield INVENTORY_MISMATCH.finding(
                message, "Add it to environments, or have the team drop it.", path=path
            )
    for field, reason in aws.unmet(manifest):
        fix = f"Change aws in platform.yaml and apply it, or have the team change {field}."
        yield REACH_UNMET.finding(reason, fix, path="manifest.yaml")


def _endpoints(aws: AwsPolicy, reach: Reach) -> list[str]:
    return [*(["dynamodb"] if reach.dynamodb else []), *filter(None, map(aws.endpoint_for, reach.http))]


def _data(label: str, reach: Reach) -> dict[str, Any]:
    by_bucket: dict[str, set[str]] = {}
    for declared in reach.s3:
        bucket, _, prefix = declared.partition("/")
        by_bucket.setdefault(bucket, set()).add(f"{prefix}*")
    return {
        f"{label}_tables": sorted(set(reach.dynamodb)),
        f"{label}_objects": sorted(f"{bucket}/{key}" for bucket, keys in by_bucket.items() for key in keys),
        f"{label}_buckets": [
            {"bucket": bucket, "prefixes": [] if "*" in keys else sorted(keys)}
            for bucket, keys in sorted(by_bucket.items())
        ],
    }


def _runtime(aws: AwsPolicy, place: Place, part: str, endpoints: Iterable[str]) -> Values:
    is_agent = part == "Runtime"
    name = place.runtime_name if is_agent else place.executor_name
    default = f"${{{part}.AgentRuntimeArn}}/runtime-endpoint/DEFAULT"
    refusal = {"Effect": "Deny", "Principal": "*", "Action": INVOKE_ACTIONS, "Resource": default}
    return {
        **endpoint_values(aws, endpoints),
        "part": part,
        "kind": part.lower(),
        "is_agent": is_agent,
        "group_output": "SecurityGroup" if is_agent else "ExecutorSecurityGroup",
        "managed_policies": ["keel-models"] if is_agent else [],
        "runtime_name": name,
        "runtime_arn": f"arn:aws:bedrock-agentcore:{place.region}:{place.account}:runtime/{name}-??????????",
        "default_refusal": json.dumps({"Version": "2012-10-17", "Statement": [refusal]}),
    }


def _in_environment(aws: AwsPolicy, place: Place, manifest: Manifest | None) -> Values:
    read, write = (manifest.access.read, manifest.access.write) if manifest else (Reach(), Reach())
    secrets = sorted(set(for_environment(manifest.secrets if manifest else {}, place.environment).values()))
    endpoints = [
        *BASE_ENDPOINTS,
        *(manifest.endpoint_allowlist if manifest else ()),
        *(["secretsmanager"] if secrets else []),
        *_endpoints(aws, read),
    ]
    runtimes = [_runtime(aws, place, "Runtime", endpoints)]
    if writes := write != Reach():
        runtimes.append(_runtime(aws, place, "Executor", ["s3", "logs", *_endpoints(aws, write)]))
    return {
        **_data("read", read),
        **_data("write", write),
        "environment": place.environment,
        "stem": place.stem,
        "artifact_prefix": place.artifact_prefix,
        "reach_digest": reach_digest(manifest, place.environment),
        "in_service": manifest is None or manifest.rollout is not Rollout.RETIRED,
        "runtimes": runtimes,
        "agent_arn": runtimes[0]["runtime_arn"],
        "secrets": secrets,
        "reads_data": bool(secrets or read.dynamodb or read.s3),
        "writes": writes,
    }


def _refuse_oversized(stack: Stack) -> None:
    for resource in stack.template["Resources"].values():
        policies = [each["PolicyDocument"] for each in resource["Properties"].get("Policies", ())]
        if (size := len(json.dumps(policies, separators=(",", ":")))) > _MAX_POLICY_CHARACTERS:
            raise STACK_TOO_LARGE.error(
                f"The manifest's access and secrets make a policy of {size} characters, "
                f"and a role holds {_MAX_POLICY_CHARACTERS}.",
                "Declare fewer tables, prefixes and secrets: a shared prefix can stand for many.",
                path="manifest.yaml",
            )


def agent_stacks(platform: Platform, enrolled: Enrolled, manifest: Manifest | None) -> list[Stack]:
    """The caller vouches that the manifest is ruled. With none, the agent reaches only its model."""
    names, agent = Names(platform), enrolled.name
    if problems := list(_objections(names.aws, enrolled, manifest)):
        raise KeelError(*problems)
    environments = dict.fromkeys(enrolled.environments)
    places = [names.place(agent, each) for each in environments] if platform.stage is Stage.SHIP else []

    def stack(name: str, template: str, account: str, values: Values) -> Stack:
        known = {
            **account_values(names, account),
            "agent": agent,
            "repository_id": enrolled.repository_id,
            "default_branch": enrolled.default_branch,
            "subjects": subjects(enrolled.repository),
        }
        return make_stack(name, template, {**known, **fill("trust", known), **values}, stacks_role(account))

    evidence = {
        "deploy_roles": [place.role("deploy") for place in places],
        "deploy_accounts": sorted({place.account for place in places}),
        "environments": ",".join(environments),
        "security_holder": enrolled.security_holder,
    }
    stacks = [
        stack(names.evidence_stack(agent), "evidence", names.aws.audit_account, evidence),
        stack(names.eval_stack(agent), "eval", names.home_account, {}),
    ]
    for place in places:
        # Reach is ruled on at the tier of the manifest's environments, so the others get none.
        ruled = manifest if manifest and place.environment in manifest.environments else None
        values = {**_in_environment(names.aws, place, ruled), "tier": platform.tier_of([place.environment])}
        stacks.append(stack(place.stack, "agent", place.account, values))
        _refuse_oversized(stacks[-1])
    return stacks
