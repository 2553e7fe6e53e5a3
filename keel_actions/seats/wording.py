"""The findings for signatures that a change still lacks, each saying whom to ask."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from keel_actions.core.findings import Finding
from keel_actions.core.seat import Seat
from keel_actions.core.text import counted, listed
from keel_actions.core.tiers import Tier
from keel_actions.seats.change import SEATING, Change
from keel_actions.seats.codes import LOOSENING, ONE_PERSON, RULING_MISSING, RULING_STALE
from keel_actions.seats.ledger import SIGN, Ledger
from keel_actions.seats.loosening.found import Found
from keel_actions.seats.owners import Item
from keel_actions.seats.ruling import Digests
from keel_actions.seats.tally import Standing, Tally

# Past this many items, a seat gets one finding for them all.
_LISTED_SINGLY = 10


def holders(seats: Mapping[Seat, Sequence[str]], last: str = "or") -> str:
    return listed((f"{seat} ({listed(logins, 'or') or 'nobody'})" for seat, logins in seats.items()), last)


def what_happened(digests: Digests) -> str:
    if digests.before is None or digests.after is None:
        return "added" if digests.before is None else "removed"
    return "changed"


def alone_warning(change: Change, tier: Tier) -> Iterator[str]:
    """For a tier that needs two people."""
    roster = change.after.roster
    if len({roster.person(login) for seat in Seat for login in roster.of(seat)}) == 1:
        yield (
            f"One person holds every seat, and cannot undo the {tier} tier alone: there a loosening, a new"
            " holder or a lower tier needs two people. Seat a second person before that tier lands."
        )


def _ask(tally: Tally, item: Item) -> str:
    wanted, owner = tally.wanted(item), tally.owners[item]
    if not wanted and item in SEATING:
        return f"Where this blocks, ask one of the stewards in platform.yaml to rule with you:\n{SIGN}"
    if not wanted:
        return (
            "Seat a second person. At a tier that needs two, a steward must rule on that change with you:\n"
            "  keel seat LOGIN --key FILE.pub --seat product"
        )
    whom = []
    if owner in wanted and all(seat is not owner for seat, _ in tally.signed(item)):
        whom.append(holders({owner: wanted.pop(owner)}))
    if wanted:
        whom.append(f"{'one of ' * (len(wanted) > 1)}{holders(wanted)}")
    return f"Ask {', and '.join(whom)} to run:\n{SIGN}"


def _place(change: Change, item: Item) -> tuple[str, int | None]:
    if item.field is None:
        return item.path, None
    path = change.after.files.manifest_path
    return path, change.after.files.line(path, [item.field])


def _loosening(each: Found, item: Item, standing: Standing, tally: Tally) -> Finding:
    record = each.record
    signed = listed(f"{seat} ({login})" for seat, login in tally.signed(item)) or "nobody"
    if standing is Standing.ONE_PERSON:
        code, needs = ONE_PERSON, "and one person turned both keys"
    else:
        code, needs = LOOSENING, "so it needs two seats"
    message = f"{each.sentence}\nThat loosens {each.control}, {needs}. Signed: {signed}."
    return code.finding(message, _ask(tally, item), path=record.path, line=record.line, seat=record.seat)


def _missing(change: Change, tally: Tally, items: Iterable[Item]) -> Iterator[Finding]:
    by_seat = defaultdict(list)
    for item in items:
        by_seat[tally.owners[item]].append(item)
    for seat, owned in by_seat.items():
        together = change.is_first or len(owned) > _LISTED_SINGLY
        for item in owned[:1] if together else owned:
            if change.is_first:
                what = f"The first change brings {listed(map(str, owned))}."
            elif together:
                what = f"{counted(len(owned), 'item')} changed: {listed(map(str, owned))}."
            else:
                what = f"{item.field or 'This file'} was {what_happened(change.items[item])}."
            path, line = _place(change, item)
            message = f"{what} That needs a ruling from {seat}."
            yield RULING_MISSING.finding(message, _ask(tally, item), path=path, line=line, seat=seat)


def lacking_signatures(
    change: Change, found: Sequence[Found], ledger: Ledger, tally: Tally
) -> Iterator[Finding]:
    unsettled = tally.unsettled()
    unexplained = {item: None for item in unsettled if item not in tally.loosened}
    for ruling, moved in ledger.stale:
        seat, login = ruling.heading.seat, ruling.heading.login
        if any(item in unsettled and seat in tally.wanted(item) for item in ruling.covers):
            path, line = _place(change, moved[0])
            yield RULING_STALE.finding(
                f"{listed(map(str, moved))} changed after {seat} ({login}) signed. That voids {ruling.path}.",
                f"Ask {holders({seat: tally.roster.of(seat)})} to sign again:\n{SIGN}",
                path=path,
                line=line,
                seat=seat,
            )
            for item in ruling.covers:
                if tally.owners.get(item) is seat:
                    unexplained.pop(item, None)
    for each in found:
        if waiting := [item for item in each.items if item in unsettled]:
            item = next((item for item in waiting if unsettled[item] is Standing.LACKS_A_SEAT), waiting[0])
            yield _loosening(each, item, unsettled[item], tally)
    yield from _missing(change, tally, unexplained)
