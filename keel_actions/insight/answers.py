"""What `keel mcp` answers. Nothing here signs, records, or runs the team's code."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Protocol

from pydantic import Field, StringConstraints
from pydantic_core import to_jsonable_python

from keel_actions.check.change import check_change
from keel_actions.check.sides import Sides, find_sides
from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.core.model import SLUG
from keel_actions.core.report import Report
from keel_actions.core.seat import Seat
from keel_actions.core.text import printable
from keel_actions.evals import summary
from keel_actions.evidence.envelope import trials_prefix
from keel_actions.evidence.events import Judged, Release
from keel_actions.git.repository import Repository
from keel_actions.insight.report import report_of
from keel_actions.insight.reviews import cold_review, seat_review
from keel_actions.insight.survey import recent_envelopes, survey
from keel_actions.policy.platform import Platform
from keel_actions.release.journal import Journal
from keel_actions.seats.change import Change
from keel_actions.seats.judge import Judgement, judge
from keel_actions.seats.ssh import signers_of
from keel_actions.seats.wording import what_happened
from keel_actions.targets.protocols import Target

Json = dict[str, Any]
Base = Annotated[str | None, Field(description="The ref to compare with. Default: the default branch.")]
Head = Annotated[str | None, Field(description="The commit to read. Default: the working tree.")]
AgentName = Annotated[str | None, Field(pattern=SLUG)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
_MAX_ITEMS = 300


class Workspace(Protocol):
    @property
    def repository(self) -> Repository: ...

    @property
    def platform(self) -> Platform: ...

    @property
    def agent(self) -> str: ...

    def target(self, agent: str | None) -> Target: ...


def _bounded(items: Sequence[Any]) -> list[Any]:
    more = len(items) - _MAX_ITEMS
    return [*to_jsonable_python(items[:_MAX_ITEMS]), *[f"{more} more are not shown."] * (more > 0)]


def _tables(report: Report) -> Json:
    return {
        table.title: {"columns": table.columns, "rows": _bounded(table.rows)}
        for table in report.tables
        if table.rows and not table.folded
    }


def _told(report: Report) -> Json:
    whole = report.as_json()
    said = {key: whole[key] for key in ("verdict", "headline", "notes")}
    return said | {"findings": _bounded(whole["findings"]), "tables": _tables(report)}


def _meaning(judgement: Judgement) -> Json:
    tally = judgement.tally
    unsettled = tally.unsettled()
    items = [
        {
            "item": str(item),
            "how": what_happened(digests),
            "owner": tally.owners[item],
            "loosens": item in tally.loosened,
            "ruled": item not in unsettled,
        }
        for item, digests in judgement.change.items.items()
    ]
    return {
        "tier": judgement.tier,
        "first_change": judgement.change.is_first,
        # While there are any, the rest may be incomplete.
        "obstacles": _bounded([finding.as_json() for finding in judgement.obstacles]),
        "items": _bounded(items),
        "loosenings": _bounded(judgement.loosenings),
        "rulings": _bounded(judgement.rulings),
        "awaited": judgement.awaited,
    }


def _recorded(judged: Judged, at: datetime) -> Json:
    """The verdict is the envelope's, since more than the goldens may have decided it."""
    said = judged.model_dump(mode="json", include={"verdict", "commit", "model"})
    said |= {"at": at.isoformat(), "findings": _bounded(judged.findings)}
    if judged.results is None:
        return said | {"headline": "No golden was asked."}
    report = summary.report_of(judged.results)
    figures = {key: value for key, value in report.data.items() if key != "outcomes"}
    return said | figures | {"headline": report.headline, "tables": _tables(report)}


@dataclass(frozen=True)
class Answers:
    """A tool's docstring is what the assistant reads of it."""

    # A fresh one for each call, since the files change while the server runs.
    open_workspace: Callable[[], Workspace]

    def _sides(self, base: str | None, head: str | None) -> tuple[Sides, Platform]:
        workspace = self.open_workspace()
        repository, platform = workspace.repository, workspace.platform
        tree = repository.tree(head) if head else repository.working_tree()
        return find_sides(repository, base or None, tree, platform), platform

    def _judged(self, base: str | None, head: str | None) -> tuple[Sides, Judgement]:
        sides, platform = self._sides(base, head)
        return sides, judge(Change(sides.base, sides.head), platform, signers_of)

    def check(self, base: Base = None, head: Head = None) -> Json:
        """Run the platform check on a change, as `keel check` does: the verdict, and each finding's fix."""
        sides, platform = self._sides(base, head)
        today = datetime.now(UTC).date()
        return _told(check_change(sides.base, sides.head, platform, today=today, shipped=False).report)

    def explain_change(self, base: Base = None, head: Head = None) -> Json:
        """What a change means: each item's seat, what it loosens, who has ruled, and who is awaited."""
        return _meaning(self._judged(base, head)[1])

    def eval_results(
        self,
        agent: AgentName = None,
        commit: Annotated[str | None, Field(description="A ref whose eval before merging is wanted.")] = None,
        envelope: Annotated[int | None, Field(ge=1, description="A release's number in the history.")] = None,
    ) -> Json:
        """Read a recorded eval: by default, the latest release of this repository's agent. Runs nothing."""
        if commit and envelope:
            raise USAGE.error("A commit and an envelope name different evals.", "Give one of the two.")
        workspace = self.open_workspace()
        name = agent or workspace.agent
        journal = Journal(workspace.target(name), name)
        chain = journal.chain
        if commit:
            tree = workspace.repository.tree(commit)
            if key := max(chain.store.keys(trials_prefix(name, tree.oid)), default=None):
                trial = chain.trial(key)
                return _recorded(trial.judged, trial.at)
            raise USAGE.error(f"No eval of {commit} is recorded.", f"Run: keel eval --head {tree.commit}")
        if envelope:
            found = [link.envelope] if (link := chain.find(envelope)) else []
        for each in found if envelope else recent_envelopes(chain, journal.last):
            if isinstance(each.event, Release):
                return _recorded(each.event, each.at) | {"envelope": each.sequence}
        raise USAGE.error(f"{name} has no such release.", "The registry tool lists its history.")

    def registry(self, agent: AgentName = None) -> Json:
        """What is live, stopped or flagged. Name an agent for its seats, history and loosenings too."""
        return _told(report_of(survey(self.open_workspace().target(agent), agent)))

    def draft_ruling(self, seat: Seat, reason: Reason, base: Base = None, head: Head = None) -> Json:
        """Draft a ruling: what it would cover, and the command with which a holder signs it. Signs nothing.

        The reason should say why the change is right, and answer each loosening.
        """
        _, judgement = self._judged(base, head)
        tally = judgement.tally
        if judgement.obstacles:
            raise KeelError(*judgement.obstacles)
        covers = [item for item in tally.unsettled() if seat in tally.wanted(item)]
        if not covers:
            raise USAGE.error(
                f"This change needs nothing from {seat}.", "explain_change says who is awaited."
            )
        options = {"seat": seat, "base": base, "head": head, "message": printable(reason)}
        loosenings = [each.record for each in judgement.found if not set(each.items).isdisjoint(covers)]
        return {
            "covers": _bounded([str(item) for item in covers]),
            "loosenings": _bounded(loosenings),
            "holders": list(tally.roster.of(seat)),
            "command": " ".join(
                ["keel rule", *(f"--{name}={shlex.quote(value)}" for name, value in options.items() if value)]
            ),
            "note": "Nothing is signed. Show this to a holder, who runs the command if they agree.",
        }

    def cold_review(self, base: Base = None, head: Head = None) -> str:
        """Review a change from its diff alone: no reasons, rulings or verdicts. Use a new conversation."""
        return cold_review(self._sides(base, head)[0])

    def review_for(self, seat: Seat) -> Callable[..., str]:
        def review(base: Base = None, head: Head = None) -> str:
            sides, judgement = self._judged(base, head)
            own = {item.path for item, owner in judgement.tally.owners.items() if owner is seat}
            return seat_review(seat, sides, own, _meaning(judgement))

        review.__doc__ = f"Review a change for the {seat} seat."
        return review
