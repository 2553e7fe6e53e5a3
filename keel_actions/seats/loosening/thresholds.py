"""Each bar knows which way is looser."""

from collections.abc import Iterator

from keel_actions.agent.files import THRESHOLDS
from keel_actions.agent.thresholds import Looser, Thresholds
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.found import Found, falls, fields, found, rises, unreadable_before
from keel_actions.seats.owners import Item

_CONTROL = "a bar"


def loosened(change: Change) -> Iterator[Found]:
    items = [Item(path) for path in THRESHOLDS if path in change.touched]
    if not items:
        return
    items.sort(key=lambda item: item.path == change.after.files.thresholds_path)
    bars = {
        name: rises if marker is Looser.LOWER else falls
        for name, field in Thresholds.model_fields.items()
        for marker in field.metadata
        if isinstance(marker, Looser)
    }
    for step in fields(bars)((), change.before.files.thresholds, change.after.files.thresholds):
        yield found(change, _CONTROL, items, step)
    yield from unreadable_before(change, _CONTROL, THRESHOLDS)
