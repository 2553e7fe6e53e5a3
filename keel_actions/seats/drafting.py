"""The rulings that one key can give a change."""

import secrets
from collections.abc import Collection, Iterator
from datetime import date

from keel_actions.core.seat import Seat
from keel_actions.seats.judge import Judgement
from keel_actions.seats.ruling import Heading, Ruling


def held_by(judgement: Judgement, fingerprint: str, only: Collection[Seat]) -> dict[Seat, str]:
    seats = judgement.tally.roster.seats_of(fingerprint)
    return {seat: logins[0] for seat, logins in seats.items() if not only or seat in only}


def drafts(judgement: Judgement, held: dict[Seat, str], reason: str, today: date) -> Iterator[Ruling]:
    change = judgement.change
    for seat, items in judgement.tally.share_of(held).items():
        heading = Heading(
            format=1,
            id=f"{today}-{seat}-{secrets.token_hex(8)}",
            agent=change.authority.manifest.name,
            seat=seat,
            login=held[seat],
        )
        yield Ruling(heading, {item: change.items[item] for item in items}, reason)
