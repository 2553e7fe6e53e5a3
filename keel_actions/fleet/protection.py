"""Reads, reports on and applies a repository's ruleset."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from keel_actions.core.findings import Finding
from keel_actions.core.model import Model
from keel_actions.fleet import ruleset
from keel_actions.fleet.app import App, Refused
from keel_actions.fleet.codes import RULESET_DRIFT, RULESET_UNSEEN
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.remote import Remote
from keel_actions.fleet.round import Round


class Seen(Model):
    etag: str | None
    ruleset: dict[str, Any]


def read_ruleset(app: App, remote: Remote, last: Seen | None = None) -> Seen | None:
    """One request while it is the ruleset that was seen last."""

    def read(number: int, known: Seen | None) -> Seen:
        etag, found = app.get_changed(f"{remote.path}/rulesets/{number}", known.etag if known else None)
        return known if known and found is None else Seen(etag=etag, ruleset=found)

    if last:
        with suppress(Refused):
            if (seen := read(last.ruleset["id"], last)).ruleset["name"] == ruleset.NAME:
                return seen
    listed = app.all(f"{remote.path}/rulesets", includes_parents="false")
    return next((read(each["id"], None) for each in listed if each["name"] == ruleset.NAME), None)


def branch_findings(agent: Enrolment, remote: Remote) -> Iterator[Finding]:
    if (branch := remote.described["default_branch"]) != agent.default_branch:
        yield RULESET_DRIFT.finding(
            f"The default branch of {remote.name} is {branch}, not the enrolled {agent.default_branch}.",
            "Change one of the two. The ruleset and the deploy role are for the enrolled branch.",
        )


def _unseen(remote: Remote, seen: Seen) -> Iterator[Finding]:
    if "bypass_actors" not in seen.ruleset:
        yield RULESET_UNSEEN.finding(
            f"GitHub does not show who can bypass the ruleset of {remote.name}.",
            "It shows that only to who can change it: give the App write access to Administration.",
        )


def drift_findings(fleet: Round, agent: Enrolment, seen: Seen | None) -> Iterator[Finding]:
    remote, fix = (
        fleet.remote(agent),
        f"Find out who changed it, and run: keel fleet onboard --agent {agent.name}",
    )
    if seen is None:
        yield RULESET_DRIFT.finding(f"{remote.name} has no ruleset named {ruleset.NAME}.", fix)
        return
    if causes := "; ".join(ruleset.drift(seen.ruleset, fleet.platform, agent.default_branch)):
        yield RULESET_DRIFT.finding(f"The ruleset of {remote.name} has drifted: {causes}.", fix)
    yield from _unseen(remote, seen)


def protect(fleet: Round, agent: Enrolment) -> None:
    remote, branch = fleet.remote(agent), agent.default_branch
    seen = read_ruleset(fleet.app, remote)
    wanted = ruleset.mended(seen.ruleset if seen else {}, fleet.platform, branch)
    if seen is None:
        fleet.do(agent.name, "add the ruleset", fleet.app.write, "POST", f"{remote.path}/rulesets", wanted)
    elif causes := "; ".join(ruleset.drift(seen.ruleset, fleet.platform, branch)):
        path = f"{remote.path}/rulesets/{seen.ruleset['id']}"
        fleet.do(agent.name, f"mend the ruleset: {causes}", fleet.app.write, "PUT", path, wanted)
    else:
        fleet.blame(agent, *_unseen(remote, seen))
