"""Each account's baseline guardrail, held against what platform.yaml approves."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from keel_actions.core.findings import Finding
from keel_actions.infra.codes import SETUP_MISSING
from keel_actions.infra.platform_stacks import ACCOUNT_STACK
from keel_actions.targets.aws.names import Names
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.stacks import read_stack

PUBLISH = (
    "To publish it, change the guardrail in keel_actions/infra/templates/account.yaml, raise"
    " aws.baseline_versions to that number, and apply. Or take that version out of platform.yaml."
)


class Baseline(NamedTuple):
    id: str
    # The newest.
    version: str


def read_baselines(names: Names, sessions: Mapping[str, Session]) -> dict[str, Baseline]:
    """By account, the first account first."""
    stacks = {each: read_stack(sessions[each], ACCOUNT_STACK) for each in names.accounts if each in sessions}
    return {
        account: Baseline(stack.outputs["GuardrailId"], stack.outputs["GuardrailVersion"])
        for account, stack in stacks.items()
        if stack
    }


def approved_versions(names: Names, account: str, baseline: str) -> list[str]:
    pins = names.platform.guardrails
    return [pin.version for pin in pins if names.guardrail_arn(account, pin).endswith(f"/{baseline}")]


def guardrail_advice(names: Names, account: str, baseline: str, version: str, twin: str | None = None) -> str:
    """Bedrock picks a guardrail's id, so platform.yaml can learn it only after the first apply.

    `twin` is the first account's baseline, if that is known.
    """
    if account == names.home_account:
        how, line = "set this", f'guardrails: [{{id: "{baseline}", version: "{version}"}}]'
    else:
        approved = twin or names.platform.guardrails[0].id
        how, line = "put this under aws.guardrail_ids", f'"{account}": {{"{approved}": "{baseline}"}}'
    return f"To approve the baseline guardrail of {account}, {how} in platform.yaml and apply:\n  {line}"


def unapproved_baselines(names: Names, baselines: Mapping[str, Baseline]) -> Iterator[str]:
    twin = baselines[names.home_account].id if names.home_account in baselines else None
    for account, baseline in baselines.items():
        if not approved_versions(names, account, baseline.id):
            yield guardrail_advice(names, account, *baseline, twin)


def unpublished_versions(names: Names, baselines: Mapping[str, Baseline]) -> Iterator[Finding]:
    for account, baseline in baselines.items():
        for version in approved_versions(names, account, baseline.id):
            if version.isdecimal() and int(version) > int(baseline.version):
                message = (
                    f"Version {version} of the baseline guardrail is approved, and {account} has none such."
                )
                yield SETUP_MISSING.finding(message, PUBLISH, path="platform.yaml")
