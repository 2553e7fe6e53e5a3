"""On GitHub, the first change's word on seats and keys is held against GitHub's and the platform's."""

from collections.abc import Callable, Iterator
from functools import cache

from keel_actions.check.change import Vouch
from keel_actions.check.codes import HOLDER_UNVERIFIED
from keel_actions.core.findings import Finding
from keel_actions.core.seat import Seat
from keel_actions.seats.owners import KEYS
from keel_actions.seats.snapshot import Snapshot


def vouch_by(
    published_keys: Callable[[str], frozenset[str]],
    can_write: Callable[[str], bool],
    first_security_holder: Callable[[], str | None],
) -> Vouch:
    """Nothing is looked up unless there is a first change."""
    published_keys, can_write = cache(published_keys), cache(can_write)

    def vouch(head: Snapshot) -> Iterator[Finding]:
        roster, manifest = head.roster, head.files.manifest_path
        for login, key, _ in sorted(roster.keys):
            if key.text not in published_keys(login):
                yield HOLDER_UNVERIFIED.finding(
                    f"The key {key.fingerprint} is not a signing key of {login} on GitHub.",
                    f"Ask {login} to add it there:\n  gh ssh-key add FILE.pub --type signing",
                    path=KEYS,
                    seat=Seat.SECURITY,
                )
        for login in sorted({login for seat in Seat for login in roster.of(seat)}):
            if not can_write(login):
                yield HOLDER_UNVERIFIED.finding(
                    f"{login} is given a seat, and has no write access to this repository.",
                    "Give them write access, or seat someone who has it.",
                    path=manifest,
                    line=head.files.line(manifest, ["seats"]),
                    seat=Seat.SECURITY,
                )
        enrolled = first_security_holder()
        if enrolled and {*roster.of(Seat.SECURITY)} != {enrolled}:
            yield HOLDER_UNVERIFIED.finding(
                f"The platform enrolled this agent with {enrolled} as its first security holder.",
                f"Give the seat to {enrolled} alone; others can join in a later change.",
                path=manifest,
                line=head.files.line(manifest, ["seats", "security"]),
                seat=Seat.SECURITY,
            )

    return vouch
