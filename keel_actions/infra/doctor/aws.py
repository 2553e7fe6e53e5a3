"""What the platform needs of AWS."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.text import listed
from keel_actions.infra.agent_stacks import Enrolled, agent_stacks
from keel_actions.infra.codes import SETUP_MISSING, SETUP_UNSEEN
from keel_actions.infra.doctor.examine import Check
from keel_actions.infra.guardrails import PUBLISH, guardrail_advice
from keel_actions.infra.platform_stacks import (
    ACCOUNT_STACK,
    AUDIT_STACK,
    NETWORK_STACK,
    WATCH_STACK,
    platform_stacks,
)
from keel_actions.infra.stack import DIGEST_OUTPUT, Stack
from keel_actions.policy.platform import Platform
from keel_actions.targets.aws.errors import calling_aws, code_of, status_of
from keel_actions.targets.aws.names import Names
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.stacks import read_stack

_APPLY = "Run: keel platform apply"
_BY_HAND = "It was changed by hand. Find who did it in CloudTrail, and put it back as the template has it."
_ABSENT = ("NoSuchBucketPolicy", "ObjectLockConfigurationNotFoundError", "TrailNotFoundException")

Outputs = Mapping[str, str]


def _or_nothing(call: Callable[..., Mapping[str, Any]], **parameters: str) -> Mapping[str, Any]:
    try:
        return call(**parameters)
    except ClientError as error:
        if status_of(error) == 404 or code_of(error) in _ABSENT:
            return {}
        raise


def _comparable(value: Any) -> Any:
    """AWS hands a policy back with its lists reordered, and a list of one as that one."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        items = sorted(map(_comparable, value), key=json.dumps)
        return items[0] if len(items) == 1 else items
    return value


@dataclass(frozen=True)
class _Applied:
    """A stack that exists, for the checks of what a hand could have changed since."""

    names: Names
    stack: Stack
    session: Session
    outputs: Outputs

    def evidence(self) -> Iterator[Finding]:
        s3, bucket = self.session.client("s3"), self.names.evidence_bucket
        resources = self.stack.template["Resources"]
        lock = _or_nothing(s3.get_object_lock_configuration, Bucket=bucket).get("ObjectLockConfiguration", {})
        term = lock.get("Rule", {}).get("DefaultRetention", {})
        if (term.get("Mode"), term.get("Days")) != ("COMPLIANCE", self.names.aws.retention_days):
            yield SETUP_MISSING.finding(f"The lock on {bucket} is not the template's.", _BY_HAND)
        policy = json.loads(_or_nothing(s3.get_bucket_policy, Bucket=bucket).get("Policy", "{}"))
        if _comparable(policy) != _comparable(resources["EvidencePolicy"]["Properties"]["PolicyDocument"]):
            yield SETUP_MISSING.finding(f"The policy of {bucket} is not the template's.", _BY_HAND)

    def trail(self) -> Iterator[Finding]:
        status = _or_nothing(self.session.client("cloudtrail").get_trail_status, Name="keel")
        if not status.get("IsLogging") or status.get("LatestDeliveryError"):
            cause = status.get("LatestDeliveryError") or "it is switched off"
            yield SETUP_MISSING.finding(
                f"The trail in {self.stack.account} records nothing: {cause}.", _BY_HAND
            )

    def guardrails(self) -> Iterator[Finding]:
        account, get = self.stack.account, self.session.client("bedrock").get_guardrail
        baseline, version = self.outputs["GuardrailId"], self.outputs["GuardrailVersion"]
        for pin in self.names.platform.guardrails:
            arn = self.names.guardrail_arn(account, pin)
            if not _or_nothing(get, guardrailIdentifier=arn, guardrailVersion=pin.version):
                yield SETUP_MISSING.finding(
                    f"The account {account} has no guardrail {pin.id} of version {pin.version}.",
                    PUBLISH
                    if arn.endswith(f"/{baseline}")
                    else guardrail_advice(self.names, account, baseline, version),
                    path="platform.yaml",
                )

    def listeners(self) -> Iterator[Finding]:
        found = self.session.client("sns").list_subscriptions_by_topic(TopicArn=self.outputs["AlarmTopic"])
        if not any(each["SubscriptionArn"].startswith("arn:") for each in found["Subscriptions"]):
            yield SETUP_MISSING.finding(
                f"Nobody hears the alarms of {self.stack.account}.",
                "Set aws.alarm_emails, apply, and confirm the mail; or subscribe a pager to keel-alarms.",
            )

    def ways_out(self) -> Iterator[Finding]:
        ec2, vpc = self.session.client("ec2"), self.outputs["Vpc"]
        attached = [{"Name": "attachment.vpc-id", "Values": [vpc]}]
        ways = [
            each["InternetGatewayId"]
            for each in ec2.describe_internet_gateways(Filters=attached)["InternetGateways"]
        ]
        for table in ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["RouteTables"]:
            hops = (
                route.get(key) for route in table["Routes"] for key in route if key.endswith(("Id", "Arn"))
            )
            ways.extend(hop for hop in hops if not hop.startswith(("local", "vpce-", "nat-", "pl-")))
        if ways:
            message = f"The VPC in {self.stack.account} has a way out: {listed(dict.fromkeys(ways))}."
            yield SETUP_MISSING.finding(message, _BY_HAND)


_LIVE_CHECKS = {
    AUDIT_STACK: (_Applied.evidence, _Applied.trail),
    ACCOUNT_STACK: (_Applied.guardrails, _Applied.listeners),
    NETWORK_STACK: (_Applied.ways_out,),
    WATCH_STACK: (_Applied.trail,),
}


@dataclass(frozen=True)
class _Accounts:
    names: Names
    sessions: Mapping[str, Session]

    def _session(self, account: str) -> Session:
        if account not in self.sessions:
            message = f"No profile is for the account {account}, so Keel could not look at it."
            raise SETUP_UNSEEN.error(message, "Add a --profile for it. One that can only read will do.")
        return self.sessions[account]

    def stack(self, stack: Stack, fix: str = _APPLY) -> Iterator[Finding]:
        session = self._session(stack.account)
        found = read_stack(session, stack.name)
        if found is None:
            yield SETUP_MISSING.finding(f"There is no stack {stack}.", fix)
        elif not found.settled:
            yield SETUP_MISSING.finding(f"The stack {stack} is {found.status}.", fix)
        # An agent's reach is in its own repository, and each release compares that.
        elif "ReachDigest" not in found.outputs and found.outputs.get(DIGEST_OUTPUT) != stack.digest:
            yield SETUP_MISSING.finding(f"The stack {stack} is out of date.", fix)
        else:
            with calling_aws(f"look at the resources of {stack}"):
                for check in _LIVE_CHECKS.get(stack.name, ()):
                    yield from check(_Applied(self.names, stack, session, found.outputs))

    def agent(self, enrolled: Enrolled) -> Iterator[Finding]:
        try:
            stacks = agent_stacks(self.names.platform, enrolled, None)
        except KeelError as error:
            yield from error.findings
            return
        for stack in stacks:
            yield from self.stack(
                stack, f"With a clone of {enrolled.repository}, run: keel platform apply --agent DIR"
            )


def aws_checks(platform: Platform, fleet: Sequence[Enrolled], sessions: Mapping[str, Session]) -> list[Check]:
    accounts = _Accounts(Names(platform), sessions)
    try:
        stacks = platform_stacks(platform)
    except KeelError:
        fix = "Mend platform.yaml, and run it again."
        return [
            Check(
                "The stacks",
                lambda: [SETUP_UNSEEN.finding("Keel cannot tell which stacks to look for.", fix)],
            )
        ]
    return [
        *(Check(f"The stack {stack}", partial(accounts.stack, stack)) for stack in stacks),
        *(Check(f"The stacks of {enrolled.name}", partial(accounts.agent, enrolled)) for enrolled in fleet),
    ]
