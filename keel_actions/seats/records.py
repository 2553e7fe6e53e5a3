"""What a judged change leaves for the evidence. Envelopes store these, so their shape is a format."""

from keel_actions.core.model import Model
from keel_actions.core.seat import Seat


class RulingRecord(Model):
    id: str
    path: str
    seat: Seat
    login: str
    reason: str


class Loosening(Model):
    path: str
    line: int | None = None
    seat: Seat
    what: str
    before: str
    after: str


class SeatSignature(Model):
    """A person's SSH signature on an order: a rollback, a resume, a permit."""

    login: str
    seats: tuple[Seat, ...]
    signature: str
