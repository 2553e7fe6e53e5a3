"""The platform check of one change: its rulings, and the whole of the tree that it leaves."""

from collections.abc import Callable, Iterable
from datetime import date

from keel_actions.agent.files import AgentFiles
from keel_actions.check.checked import Checked, outcome
from keel_actions.check.codes import ENVIRONMENT_UNKNOWN
from keel_actions.check.contents import check_contents, files_of
from keel_actions.check.pins import manifest_findings
from keel_actions.check.touched import touched_findings
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report
from keel_actions.core.tree import Tree
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import NOTHING, Change
from keel_actions.seats.judge import Judgement, judge
from keel_actions.seats.owners import RULINGS
from keel_actions.seats.snapshot import Snapshot
from keel_actions.seats.ssh import signers_of

# Says what is known against the seats and keys that a first change brings.
Vouch = Callable[[Snapshot], Iterable[Finding]]


def is_unseated(tree: Tree) -> bool:
    return not any(Snapshot(AgentFiles(tree)).manifest.seats.values())


def doubts(judgement: Judgement, vouch: Vouch | None) -> list[Finding]:
    change = judgement.change
    return [*vouch(change.after)] if vouch and change.is_first and not change.after.roster.is_empty else []


def recovery_contents(change: Change, platform: Platform, today: date) -> Report:
    """No finding blocks a recovery, but for a mistake that the recovery itself makes."""
    findings = [
        finding
        for finding in manifest_findings(change.after, platform, today)
        if finding.code == ENVIRONMENT_UNKNOWN.name
        and any(item.field == "environments" for item in change.items)
    ]
    note = "Only seats, keys, environments or retirement change, so this is judged on its rulings alone."
    return Report("", findings, notes=[note])


def check_change(
    base: Tree, head: Tree, platform: Platform, *, today: date, shipped: bool, vouch: Vouch | None = None
) -> Checked:
    """`head` is the tree that would land: the change merged into `base`."""
    if not shipped and not base.under(RULINGS) and is_unseated(base):
        base = NOTHING
    paths = head.changed_from(base)
    change = Change(base, files_of(head, paths), paths=paths)
    judgement = judge(change, platform, signers_of)
    if change.is_recovery:
        contents = recovery_contents(change, platform, today)
    else:
        contents = check_contents(change.after, platform, judgement.tier, today)
    findings = [
        *contents.findings,
        *touched_findings(change, platform),
        *doubts(judgement, vouch),
        *judgement.findings,
    ]
    return outcome([judgement], findings, judgement.tier, contents=contents, recovery_only=change.is_recovery)
