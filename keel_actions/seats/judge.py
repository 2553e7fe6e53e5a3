"""Judges a change on its rulings. Pure: signatures are checked by the function that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from keel_actions.core.findings import Finding
from keel_actions.core.seat import Seat
from keel_actions.core.text import shortened
from keel_actions.core.tiers import Effect, Tier, effect_of
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import SEATING, Change
from keel_actions.seats.codes import ONE_PERSON
from keel_actions.seats.ledger import Ledger, Signers, read_ledger
from keel_actions.seats.loosening import find_loosenings
from keel_actions.seats.loosening.found import Found
from keel_actions.seats.records import Loosening, RulingRecord
from keel_actions.seats.roster import stewards_of
from keel_actions.seats.tally import Standing, Tally
from keel_actions.seats.wording import alone_warning, lacking_signatures


@dataclass(frozen=True)
class Judgement:
    change: Change
    tier: Tier
    # What must be mended before anyone signs, since Keel cannot tell what the change means.
    obstacles: Sequence[Finding]
    found: Sequence[Found]
    ledger: Ledger
    tally: Tally

    @property
    def lacking(self) -> list[Finding]:
        # A manifest that cannot be read would look like a change to every field.
        if self.obstacles and (self.change.after.unreadable or self.tally.roster.is_empty):
            return []
        return list(lacking_signatures(self.change, self.found, self.ledger, self.tally))

    @property
    def findings(self) -> list[Finding]:
        return [*self.obstacles, *self.ledger.damage, *self.ledger.refused, *self.lacking]

    @property
    def is_ruled(self) -> bool:
        """For a change that has landed, where a ruling with no force is only dead weight."""
        standings = {*self.tally.unsettled().values()}
        if not self.needs_two_people:
            standings.discard(Standing.ONE_PERSON)
        return not (self.obstacles or self.ledger.damage or standings)

    @property
    def needs_two_people(self) -> bool:
        return effect_of(ONE_PERSON.severity, self.tier) is Effect.BLOCK

    @property
    def cautions(self) -> list[str]:
        return list(alone_warning(self.change, self.tier)) if self.needs_two_people else []

    @property
    def loosenings(self) -> list[Loosening]:
        return [each.record for each in self.found]

    @property
    def rulings(self) -> list[RulingRecord]:
        return [
            RulingRecord(
                id=ruling.heading.id,
                path=ruling.path,
                seat=ruling.heading.seat,
                login=ruling.heading.login,
                reason=shortened(ruling.reason, 2000),
            )
            for ruling in self.ledger.counted
        ]

    @property
    def awaited(self) -> dict[Seat, list[str]]:
        awaited: dict[Seat, set[str]] = {}
        for item, standing in self.tally.unsettled().items():
            if standing is Standing.LACKS_A_SEAT or self.needs_two_people:
                for seat, logins in self.tally.wanted(item).items():
                    awaited.setdefault(seat, set()).update(logins)
        return {seat: sorted(awaited[seat]) for seat in Seat if awaited.get(seat)}


def tier_of(change: Change, platform: Platform) -> Tier:
    sides = [change.after] if change.is_first else [change.before, change.after]
    if any("environments" in side.unreadable for side in sides):
        return Tier.PRODUCTION
    return platform.tier_of(name for side in sides for name in side.manifest.environments)


def _obstacles(change: Change) -> list[Finding]:
    after = change.after
    obstacles = change.problems()
    if change.is_first:
        return [*after.files.problems, *change.credentials, *after.seat_findings]
    if not SEATING.isdisjoint(change.items):
        # A gap that was there already must not stand in the way of closing another.
        known = {finding.message for finding in change.before.seat_findings}
        obstacles += (finding for finding in after.seat_findings if finding.message not in known)
    return [*obstacles, *change.credentials]


def judge(change: Change, platform: Platform, signers: Signers) -> Judgement:
    roster = change.authority.roster
    if change.is_seating:
        roster = replace(roster, stewards=stewards_of(platform))
    found = [] if change.is_first else find_loosenings(change, platform)
    ledger = read_ledger(change, roster, signers)
    tally = Tally(change.items, {item for each in found for item in each.items}, roster)
    for ruling in ledger.counted:
        tally.add(ruling)
    return Judgement(change, tier_of(change, platform), _obstacles(change), found, ledger, tally)
