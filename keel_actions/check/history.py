"""The check before a release: every change since the last shipped commit, and the whole of the head."""

from dataclasses import replace
from datetime import date

from keel_actions.agent.manifest import Rollout
from keel_actions.check.change import Vouch, doubts, recovery_contents
from keel_actions.check.checked import TITLE, Checked, outcome
from keel_actions.check.codes import HISTORY_BEHIND, HISTORY_UNRULED
from keel_actions.check.contents import check_contents, files_of
from keel_actions.check.walk import Walk, first_parents, is_shallow, too_shallow, walk
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report
from keel_actions.core.text import counted, shown
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import NOTHING, Change
from keel_actions.seats.judge import judge
from keel_actions.seats.ledger import SIGN
from keel_actions.seats.ssh import signers_of


def _behind(last_shipped: str, head: str) -> Checked:
    finding = HISTORY_BEHIND.finding(
        f"{head[:12]} does not come after {last_shipped[:12]}, which has shipped."
        " An older commit never replaces a newer one.",
        "Ship the default branch's newest commit. To go back, use `keel rollback`, or rule a revert."
        " After a squash, a rebase or an amend of what shipped, merge that commit back in:\n"
        f"  git merge {last_shipped[:12]}",
    )
    return Checked(Report(TITLE, [finding]), (), (), {}, only_rulings_missing=False, recovery_only=False)


def _command(walked: Walk) -> str:
    return f"{SIGN} --base {walked.anchor[:12]}" if walked.anchor else f"{SIGN} --first"


def _unruled(repository: Repository, walked: Walk) -> Finding:
    if walked.anchor is None:
        return HISTORY_UNRULED.finding(
            "No commit has been fully ruled yet, so nothing ships.",
            f"Fill the seats, have their holders run this, and commit the rulings:\n{_command(walked)}",
        )
    first, *later = walked.unruled
    subject = repository.text("log", "-1", "--no-show-signature", "--format=%s", first, "--")
    since = f", nor the {counted(len(later), 'commit')} after it" if later else ""
    return HISTORY_UNRULED.finding(
        f"The commit {first[:12]} ({shown(subject)}) was not fully ruled{since}, so nothing ships.",
        f"Revert it, or have its seats rule after the fact, and commit that:\n{_command(walked)}",
    )


def check_history(
    repository: Repository,
    last_shipped: str | None,
    head: str,
    platform: Platform,
    *,
    today: date,
    environment: str | None = None,
    vouch: Vouch | None = None,
) -> Checked:
    """Each change is judged at the tier that it was made at; the head's files, at the environment's."""
    head = repository.commit(head)
    if last_shipped and not repository.find_commit(last_shipped):
        if is_shallow(repository):
            raise too_shallow()
        return _behind(last_shipped, head)
    if (commits := first_parents(repository, last_shipped, head)) is None:
        return _behind(last_shipped or "", head)
    walked = walk(repository, last_shipped, commits, platform, vouch)
    tree = repository.tree(head)
    base = tree if walked.anchor == head else repository.tree(walked.anchor) if walked.anchor else NOTHING
    paths = tree.changed_from(base)
    rest = judge(Change(base, files_of(tree, paths), paths=paths), platform, signers_of)
    tier = platform.tier_of([environment]) if environment else rest.tier

    moved = [each.change for each in (*walked.steps, rest) if each.change.items]
    recovery_only = bool(moved) and all(change.is_recovery for change in moved)
    # Whatever goes live is checked whole. Only a retirement puts nothing live.
    if rest.change.after.manifest.rollout is Rollout.RETIRED:
        contents = recovery_contents(rest.change, platform, today)
    else:
        contents = check_contents(rest.change.after, platform, tier, today)
    findings, notes = [*contents.findings], []
    if walked.unruled:
        findings = [_unruled(repository, walked), *findings, *doubts(rest, vouch)]
        findings += (replace(each, fix=each.fix.replace(SIGN, _command(walked))) for each in rest.findings)
    # A warning that its own tier let pass cannot be signed away later, so it must not block now.
    for warning in (finding for step in walked.steps for finding in step.lacking):
        if Report(TITLE, [warning], tier).blocking:
            notes.append(f"{warning.place}: {warning.message} That was allowed at the tier of the time.")
        else:
            findings.append(warning)
    return outcome(
        [*walked.steps, rest], findings, tier, contents=contents, recovery_only=recovery_only, notes=notes
    )
