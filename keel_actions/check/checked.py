"""The outcome of a check, and the report that a reviewer reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from keel_actions.core.findings import Finding
from keel_actions.core.report import Report, Table
from keel_actions.core.seat import Seat
from keel_actions.core.text import counted, listed
from keel_actions.core.tiers import Tier
from keel_actions.seats.codes import AWAITING, RULING_MISSING, RULING_STALE
from keel_actions.seats.judge import Judgement
from keel_actions.seats.records import Loosening, RulingRecord
from keel_actions.seats.wording import holders, what_happened

TITLE = "platform-check"


@dataclass(frozen=True)
class Checked:
    report: Report
    rulings: Sequence[RulingRecord]
    loosenings: Sequence[Loosening]
    # The logins whose signatures would help, by seat.
    awaited: Mapping[Seat, Sequence[str]]
    only_rulings_missing: bool
    recovery_only: bool


def loosenings_table(loosenings: Iterable[Loosening]) -> Table:
    rows = [
        (f"{each.path}:{each.line}" if each.line else each.path, each.what, each.before, each.after)
        for each in loosenings
    ]
    return Table("What loosened", ("Where", "What", "Before", "After"), rows)


def _notes(judgements: Sequence[Judgement]) -> Iterator[str]:
    if any(each.change.is_first and each.ledger.counted for each in judgements):
        yield "The first change fills the seats on trust, and each seat rules on all that it owns."
    last = judgements[-1]
    if last.ledger.stale and last.is_ruled:
        yield f"No longer in force, and not needed: {listed(ruling.path for ruling, _ in last.ledger.stale)}."
    if last.awaited and (stewards := sorted({key.login for key in last.tally.roster.stewards})):
        yield f"If a key is lost, a steward can stand in for a seat on this change: {listed(stewards, 'or')}."
    yield from last.cautions


def _several_awaited(blocking: Sequence[Finding], awaited: Mapping[Seat, Sequence[str]]) -> str:
    """The next step names only the first. A loosening's second seat is a choice, so it is left out."""
    owners = {each.seat for each in blocking if each.code in (RULING_MISSING.name, RULING_STALE.name)}
    needed = {seat: logins for seat, logins in awaited.items() if seat in owners}
    return f"; awaits {holders(needed, 'and')}" if len(needed) > 1 else ""


def outcome(
    judgements: Sequence[Judgement],
    findings: Iterable[Finding],
    tier: Tier,
    *,
    contents: Report,
    recovery_only: bool,
    notes: Sequence[str] = (),
) -> Checked:
    """The last judgement is the head's."""
    rulings = [ruling for each in judgements for ruling in each.rulings]
    loosenings = [loosening for each in judgements for loosening in each.loosenings]
    changes = [
        (str(item), what_happened(digests), each.tally.owners[item].value)
        for each in judgements
        for item, digests in each.change.items.items()
    ]
    # What a signature cannot mend comes first, since mending it may void the signature.
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: finding.code in AWAITING)
    blocking = Report(TITLE, ordered, tier).blocking
    only_rulings_missing = bool(blocking) and all(finding.code in AWAITING for finding in blocking)
    awaited = judgements[-1].awaited
    counts = [
        counted(len(changes), "change"),
        counted(len(loosenings), "loosening"),
        counted(len(rulings), "ruling"),
    ]
    report = Report(
        TITLE,
        ordered,
        tier,
        headline=f"{', '.join(counts)}, at the {tier} tier{_several_awaited(blocking, awaited)}",
        notes=[*notes, *_notes(judgements), *contents.notes],
        tables=[
            loosenings_table(loosenings),
            Table("Who ruled", ("Seat", "Login", "Reason"), [(r.seat, r.login, r.reason) for r in rulings]),
            *contents.tables,
            Table("What changed", ("Item", "How", "Seat"), changes, folded=True),
        ],
        data={
            "tier": tier.value,
            "eval_can_run": not blocking or only_rulings_missing,
            "recovery_only": recovery_only,
            "awaited": awaited,
            "rulings": [ruling.model_dump(mode="json") for ruling in rulings],
            "loosenings": [loosening.model_dump(mode="json") for loosening in loosenings],
        },
    )
    return Checked(report, rulings, loosenings, awaited, only_rulings_missing, recovery_only)
