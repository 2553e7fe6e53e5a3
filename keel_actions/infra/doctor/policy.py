"""What platform.yaml and the inventory show by themselves."""

from collections.abc import Iterator, Sequence
from datetime import date

from keel_actions.core.findings import Finding, KeelError
from keel_actions.infra.adopt import UNADOPTED
from keel_actions.infra.agent_stacks import Enrolled
from keel_actions.infra.codes import SETUP_MISSING
from keel_actions.infra.doctor.examine import Check
from keel_actions.infra.platform_stacks import platform_stacks
from keel_actions.policy.platform import Platform, Stage


def _lacks(message: str, fix: str) -> Finding:
    return SETUP_MISSING.finding(message, fix, path="platform.yaml")


def _identity(platform: Platform) -> Iterator[Finding]:
    if platform.repository == UNADOPTED:
        yield _lacks(
            "This copy is no organisation's platform yet.", "Run: keel platform init --repo ORG/NAME"
        )


def _stewards(platform: Platform) -> Iterator[Finding]:
    keys = {tuple(steward.key.split()[:2]) for steward in platform.stewards}
    if len({steward.login for steward in platform.stewards}) < 2 or len(keys) < 2:
        yield _lacks(
            "With fewer than two stewards, a team that loses its keys can be locked out.",
            "List two people under stewards, each with a login and an SSH public key of their own.",
        )


def _approvals(platform: Platform, today: date) -> Iterator[Finding]:
    if not any(model.end_of_life is None or model.end_of_life > today for model in platform.models):
        yield _lacks("No approved model is still in service.", "Add one under models.")
    if not any(each.until is None or each.until >= today for each in platform.guardrails):
        yield _lacks("No guardrail is still approved.", "Add one under guardrails.")


def _stage(platform: Platform) -> Iterator[Finding]:
    if platform.stage is not Stage.CHECK and platform.backend.kind == "script":
        yield _lacks(
            "Pull requests are answered by each team's script, which proves wiring and not quality.",
            "Set backend.kind to bedrock or another provider, or stage to check.",
        )
    asks_bedrock = platform.stage is Stage.EVAL and platform.backend.kind == "bedrock"
    if platform.aws or asks_bedrock or platform.stage is Stage.SHIP:
        try:
            platform_stacks(platform)
        except KeelError as error:
            yield from error.findings


def _inventory(platform: Platform, fleet: Sequence[Enrolled]) -> Iterator[Finding]:
    for enrolled in fleet:
        for environment in enrolled.environments:
            if environment not in platform.environments:
                yield SETUP_MISSING.finding(
                    f"platform.yaml has no environment {environment}.",
                    "Add it there, or take it out here.",
                    path=f"fleet/{enrolled.name}.yaml",
                )


def policy_checks(platform: Platform, fleet: Sequence[Enrolled], today: date) -> list[Check]:
    return [
        Check("platform.yaml names this repository", lambda: _identity(platform)),
        Check("Stewards can recover a lost key", lambda: _stewards(platform)),
        Check("A model and a guardrail are approved", lambda: _approvals(platform, today)),
        Check("The stage has the settings that it needs", lambda: _stage(platform)),
        Check("The inventory's environments exist", lambda: _inventory(platform, fleet)),
    ]
