"""Runs the checks. One that cannot look is unknown, never fine."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from keel_actions.core.findings import Finding, KeelError, Nature
from keel_actions.core.report import Report, Table
from keel_actions.infra.codes import SETUP_UNSEEN
from keel_actions.policy.platform import Stage

_UNENFORCED = {
    Stage.CHECK: "At stage check no golden is asked, and nothing is released.",
    Stage.EVAL: "At stage eval nothing is signed, released or recorded as a release.",
    Stage.SHIP: "Of changes made by hand, this sees the gravest. CloudFormation's drift detection sees more.",
}


class Check(NamedTuple):
    title: str
    look: Callable[[], Iterable[Finding]]


def _results(check: Check) -> list[Finding]:
    found: list[Finding] = []
    try:
        for finding in check.look():
            found.append(finding)
    except KeelError as error:
        found.extend(SETUP_UNSEEN.finding(each.message, each.fix, path=each.path) for each in error.findings)
    return found


def _state(findings: list[Finding]) -> str:
    if any(finding.nature is Nature.FAULT for finding in findings):
        return "wrong"
    return "unknown" if findings else "fine"


def examine(checks: Iterable[Check], stage: Stage) -> Report:
    results = {check.title: _results(check) for check in checks}
    states = {title: _state(findings) for title, findings in results.items()}
    tally = ", ".join(f"{[*states.values()].count(state)} {state}" for state in ("fine", "wrong", "unknown"))
    return Report(
        "Doctor",
        list(dict.fromkeys(finding for findings in results.values() for finding in findings)),
        headline=f"stage {stage}; {tally}",
        notes=[_UNENFORCED[stage]],
        tables=[Table("Checks", ("State", "Check"), [(state, title) for title, state in states.items()])],
        data={"checks": states},
    )
