"""Who holds each seat, and with which keys."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.findings import Finding
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed
from keel_actions.policy.platform import Platform
from keel_actions.seats.codes import SEAT_KEYLESS, SEATS_EMPTY
from keel_actions.seats.keys import SeatKey, public_key
from keel_actions.seats.owners import KEYS
from keel_actions.seats.ruling import NAMESPACE


@dataclass(frozen=True)
class Roster:
    holders: Mapping[Seat, tuple[str, ...]]
    keys: frozenset[SeatKey]
    # They stand in for any seat, so they are here only for a change to nothing but seats and keys.
    stewards: frozenset[SeatKey] = frozenset()

    @property
    def is_empty(self) -> bool:
        return not any(self.holders.values())

    def of(self, seat: Seat) -> tuple[str, ...]:
        return self.holders.get(seat, ())

    def logins_of(self, fingerprint: str, namespace: str = NAMESPACE) -> list[str]:
        return _logins(self.keys, fingerprint, namespace)

    def seats_of(self, fingerprint: str, namespace: str = NAMESPACE) -> dict[Seat, list[str]]:
        """Each seat that the key signs for, with the logins that it does so under."""
        logins = self.logins_of(fingerprint, namespace)
        standing_in = _logins(self.stewards, fingerprint, namespace)
        held = {seat: [login for login in logins if login in self.of(seat)] + standing_in for seat in Seat}
        return {seat: under for seat, under in held.items() if under}

    def person(self, login: str) -> str:
        """Logins that share a key are one person, who goes by the first of them."""
        return self._people.get(login, login)

    @cached_property
    def _people(self) -> dict[str, str]:
        groups: dict[str, set[str]] = {}
        by_key: dict[str, str] = {}
        for login, key, _ in self.keys | self.stewards:
            other = by_key.setdefault(key.fingerprint, login)
            joined = groups.get(login, {login}) | groups.get(other, {other})
            groups.update(dict.fromkeys(joined, joined))
        return {login: min(group) for login, group in groups.items()}

    def gaps(self, manifest_path: str, line: int) -> Iterator[Finding]:
        if empty := [seat for seat in Seat if not self.of(seat)]:
            which = "--all" if self.is_empty else " ".join(f"--seat {seat}" for seat in empty)
            yield SEATS_EMPTY.finding(
                "The seats are empty." if self.is_empty else f"Nobody holds {listed(empty)}.",
                "Fill the seats, with a GitHub login and its SSH key:\n"
                f"  keel seat LOGIN --key FILE.pub {which}",
                path=manifest_path,
                line=line,
                seat=Seat.SECURITY,
            )
        able = {key.login for key in self.keys if key.signs(NAMESPACE)}
        for login in sorted({login for logins in self.holders.values() for login in logins} - able):
            seats = [seat for seat in Seat if login in self.of(seat)]
            yield SEAT_KEYLESS.finding(
                f"{login} holds {listed(seats)}, and has no key here that may sign as {NAMESPACE}.",
                f"Add one:\n  keel seat {login} --key FILE.pub --seat {seats[0]}",
                path=KEYS,
                seat=Seat.SECURITY,
            )


def _logins(keys: Iterable[SeatKey], fingerprint: str, namespace: str) -> list[str]:
    return sorted({key.login for key in keys if key.key.fingerprint == fingerprint and key.signs(namespace)})


def stewards_of(platform: Platform) -> frozenset[SeatKey]:
    keys = set()
    for steward in platform.stewards:
        try:
            keys.add(SeatKey(steward.login, public_key(steward.key)))
        except ValueError as error:
            raise FILE_INVALID.error(
                f"The key of the steward {steward.login} cannot be used: {error}.",
                "Ask the platform's maintainers to correct it.",
                path="platform.yaml",
            ) from error
    return frozenset(keys)
