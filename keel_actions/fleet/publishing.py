"""A release of the platform: an immutable vX.Y.Z, and then the tag vX, which every agent calls."""

import re
from dataclasses import replace
from functools import partial

from packaging.version import Version

from keel_actions import __version__
from keel_actions.core.report import Report, Table
from keel_actions.fleet import impact
from keel_actions.fleet.app import persistently
from keel_actions.fleet.codes import RELEASE_BREAKS, RELEASE_REFUSED, REPOSITORY_UNSEEN
from keel_actions.fleet.remote import Refs, commit_at
from keel_actions.fleet.round import Round
from keel_actions.fleet.stewards import POLICY, PolicyChange, policy_in, released_tag
from keel_actions.git.repository import Repository
from keel_actions.github.summary import render

_TAG = re.compile(r"refs/tags/v([0-9]+)\.([0-9]+)\.([0-9]+)")
_MAX_NOTES = 100_000
_ACCEPT = "Have it mended first, or release with --accept-breaks (the workflow's accept-breaks)."


def _version(commit: str, refs: Refs) -> str:
    """The code's version, or the next patch: a change to platform.yaml alone needs no edit of the code."""
    own = Version(__version__).release
    found = {
        tuple(map(int, tag.groups())): commit_at(refs, ref) for ref in refs if (tag := _TAG.fullmatch(ref))
    }
    newest = max((each for each in found if each[0] == own[0]), default=None)
    if newest and found[newest] == commit:
        own = newest
    elif newest:
        own = max(own, (*newest[:2], newest[2] + 1))
    return f"v{'.'.join(map(str, own))}"


def _publish(fleet: Round, tag: str, commit: str, notes: str) -> None:
    app, path = fleet.app, fleet.own.path
    if not (app.find(f"{path}/immutable-releases") or {}).get("enabled"):
        fleet.do(tag, "turn immutable releases on", app.write, "PUT", f"{path}/immutable-releases")
    if app.find(f"{path}/releases/tags/{tag}") is None:
        request = {"tag_name": tag, "target_commitish": commit, "name": tag, "body": notes}
        fleet.do(tag, f"publish {commit[:12]}", app.write, "POST", f"{path}/releases", request)
    if not (fleet.dry_run or app.get(f"{path}/releases/tags/{tag}").get("immutable")):
        raise RELEASE_REFUSED.error(
            f"The release {tag} is not immutable, so the major tag stays where it is.",
            "Delete that release and its tag, and run this again.",
        )


def _breaks(fleet: Round, own: Repository, released: str | None, *, accepted: bool) -> Table:
    rows = []
    for agent, effect, cause in impact.impacts(fleet, own, released):
        said = f"{cause.place}: {cause.message}" if cause.path else cause.message
        rows.append((agent.name, effect, said))
        if effect == impact.BREAKS and not accepted:
            fleet.blame(agent, RELEASE_BREAKS.finding(f"{agent.name} would break. {said}", _ACCEPT))
        elif effect == impact.UNKNOWN and not accepted:
            fleet.blame(
                agent, REPOSITORY_UNSEEN.finding(f"{agent.name} could not be checked. {said}", _ACCEPT)
            )
    return Table("Agents that fail the new check", ("Agent", "Effect", "First cause"), rows)


def release(fleet: Round, commit: str, *, accept_breaks: bool) -> Report:
    """`commit` is the running code's. The major tag moves last, so a run that dies has changed no agent."""
    own = fleet.own
    refs, branch = own.refs(), own.described["default_branch"]
    released = commit_at(refs, released_tag(refs) or "")
    if commit != own.tip(refs, branch) and not fleet.dry_run:
        raise RELEASE_REFUSED.error(
            f"{commit[:12]} is not the newest commit of {branch}.", f"Start a new run from {branch}."
        )
    with own.cloned(*filter(None, (commit, released))) as clone:
        head, tables = clone.tree(commit), []
        if policy_in(head) != fleet.platform:
            raise RELEASE_REFUSED.error(
                f"{POLICY} is not as it is in {commit[:12]}.", "Commit it and push it."
            )
        if released:
            if not clone.is_ancestor(released, commit):
                message = f"{commit[:12]} does not come after {released[:12]}, which is released."
                raise RELEASE_REFUSED.error(message, "To go back, release a revert.")
            change = PolicyChange(clone.tree(released), head)
            fleet.findings += change.findings()
            rulings = [(each.heading.login, each.reason) for each, _ in change.rulings]
            tables += [change.table, Table("Who ruled", ("Steward", "Reason"), rulings)]
        tables.append(_breaks(fleet, clone, released, accepted=accept_breaks))
        tag = _version(commit, refs)
        major = f"refs/tags/{tag.partition('.')[0]}"
        if not fleet.findings:
            notes = render(Report(f"Release {tag}", tables=tables), _MAX_NOTES)
            persistently(partial(_publish, fleet, tag, commit, notes))
            if commit_at(refs, major) != commit:
                deed = f"move {major.rpartition('/')[2]} to it"
                fleet.do(tag, deed, own.push, clone, commit, major, refs.get(major))
    report = fleet.report(f"Release {tag}", *tables)
    return replace(report, data={**report.data, "version": tag})
