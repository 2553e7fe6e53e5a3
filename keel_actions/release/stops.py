"""The stops that are in force. A runtime enforces its own; the chain keeps them past the runtime's end."""

from collections.abc import Container, Iterable, Iterator

from keel_actions.core.findings import KeelError
from keel_actions.evidence.events import Resume, Stop
from keel_actions.release.journal import Journal


def recorded_stops(journal: Journal) -> Iterator[str]:
    """The note of each stop since the last resume, newest first. It may read the whole chain."""
    for sequence in range(journal.last.envelope.sequence if journal.last else 0, 0, -1):
        match journal.event(sequence):
            case Resume():
                return
            case Stop(note=note):
                yield note


def runtime_stops(journal: Journal, state: str, required: Container[str] | None = None) -> dict[str, str]:
    """By environment, of those in this state. Only a required one (by default, any) must be readable."""
    stops = {}
    for name, standing in journal.ledger.environments.items():
        try:
            if standing.state == state and (note := journal.runtime(name).stopped()) is not None:
                stops[name] = note
        except KeelError:
            if required is None or name in required:
                raise
    return stops


def record_stops(journal: Journal, notes: Iterable[str]) -> None:
    """Those that the chain lacks: the alarm has no key to sign with, and a stop works with the store down."""
    for note in dict.fromkeys(notes):
        if note not in recorded_stops(journal):
            journal.record(Stop(note=note))


def record_live_stops(journal: Journal, required: Container[str] = ()) -> None:
    record_stops(journal, runtime_stops(journal, "live", required).values())
