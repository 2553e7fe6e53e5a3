"""Which seats have signed each item, and which still must."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import Enum, auto

from keel_actions.core.seat import Seat
from keel_actions.seats.owners import Item, owner_of, seconds_of
from keel_actions.seats.roster import Roster
from keel_actions.seats.ruling import Ruling


class Standing(Enum):
    SETTLED = auto()
    LACKS_A_SEAT = auto()
    ONE_PERSON = auto()


class Tally:
    def __init__(self, items: Iterable[Item], loosened: Collection[Item], roster: Roster) -> None:
        self.owners = {item: owner_of(item) for item in items}
        self.loosened = loosened
        self.roster = roster
        self._signed: dict[Item, list[tuple[Seat, str]]] = defaultdict(list)

    def add(self, ruling: Ruling) -> None:
        signature = ruling.heading.seat, ruling.heading.login
        for item in ruling.covers:
            self._signed[item].append(signature)

    def signed(self, item: Item) -> list[tuple[Seat, str]]:
        """The seats and logins whose signatures bear on it."""
        useful = [self.owners[item], *(seconds_of(self.owners[item]) if item in self.loosened else ())]
        return [(seat, login) for seat, login in dict.fromkeys(self._signed[item]) if seat in useful]

    def _people(self, item: Item) -> tuple[set[str], set[str]]:
        """Who signed as the owner, and who as a second seat."""
        owner, person = self.owners[item], self.roster.person
        signed = self.signed(item)
        return (
            {person(login) for seat, login in signed if seat is owner},
            {person(login) for seat, login in signed if seat is not owner},
        )

    def standing(self, item: Item) -> Standing:
        if item not in self.loosened:
            owner = self.owners[item]
            is_signed = any(seat is owner for seat, _ in self._signed[item])
            return Standing.SETTLED if is_signed else Standing.LACKS_A_SEAT
        owners, seconds = self._people(item)
        if not owners or not seconds:
            return Standing.LACKS_A_SEAT
        return Standing.SETTLED if len(owners | seconds) > 1 else Standing.ONE_PERSON

    def unsettled(self) -> dict[Item, Standing]:
        return {item: found for item in self.owners if (found := self.standing(item)) is not Standing.SETTLED}

    def wanted(self, item: Item) -> dict[Seat, list[str]]:
        """For an unsettled item, the seats that could help, with their holders: other people, if any."""
        owner = self.owners[item]
        owners, seconds = self._people(item)
        seats = [owner] if seconds or not owners else []
        if item in self.loosened and (owners or not seconds):
            seats += seconds_of(owner)
        holders = {seat: list(self.roster.of(seat)) for seat in seats}
        others = {
            seat: fresh
            for seat, logins in holders.items()
            if (fresh := [login for login in logins if self.roster.person(login) not in owners | seconds])
        }
        return others or ({} if owners and seconds else holders)

    def share_of(self, held: dict[Seat, str]) -> dict[Seat, list[Item]]:
        """What one person, who holds these seats under these logins, can usefully sign."""
        share: dict[Seat, list[Item]] = defaultdict(list)
        for item in self.unsettled():
            owner = self.owners[item]
            owners, seconds = self._people(item)
            if owner in held and self.roster.person(held[owner]) not in owners:
                share[owner].append(item)
            if item in self.loosened:
                second = next((seat for seat in seconds_of(owner) if seat in held), None)
                if second and self.roster.person(held[second]) not in seconds:
                    share[second].append(item)
        return {seat: share[seat] for seat in Seat if seat in share}
