"""A loosening, and the comparisons that the kinds of file share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from keel_actions.agent.codes import DUPLICATE_ID, FILE_IGNORED
from keel_actions.core.documents import dotted
from keel_actions.core.text import printable, shown
from keel_actions.core.values import same
from keel_actions.seats.change import Change
from keel_actions.seats.owners import Item, owner_of
from keel_actions.seats.records import Loosening

T = TypeVar("T")
Where = tuple[str | int, ...]


class _Absent:
    pass


ABSENT = _Absent()


class Step(NamedTuple):
    """One value that moved in a way not known to be safe."""

    where: Where
    before: Any
    after: Any


# Given where a value is, and the value before and after, the steps that loosen it.
Comparison = Callable[[Where, Any, Any], Iterable[Step]]


@dataclass(frozen=True)
class Found:
    record: Loosening
    sentence: str
    # As in "That loosens a golden".
    control: str
    # Both seats must cover all of these.
    items: Sequence[Item]


def _text(value: Any) -> str:
    return "nothing" if value is ABSENT else printable(shown(to_jsonable_python(value)))


def found(change: Change, control: str, items: Sequence[Item], step: Step, what: str = "") -> Found:
    """The last item is where it is shown."""
    files, item = change.after.files, items[-1]
    path = item.path if item.field is None else files.manifest_path
    line = files.line(path, step.where) if step.where and path in files.tree.entries else None
    what = printable(what or dotted(step.where))
    before, after = _text(step.before), _text(step.after)
    if step.after is ABSENT:
        sentence = f"{what} was removed. It was {before}."
    elif step.before is ABSENT:
        sentence = f"{what} was added, as {after}."
    else:
        sentence = f"{what} changed from {before} to {after}."
    record = Loosening(
        path=printable(path), line=line, seat=owner_of(item), what=what, before=before, after=after
    )
    return Found(record, sentence, control, [*dict.fromkeys(items)])


def unreadable_before(change: Change, control: str, folder: str | tuple[str, ...]) -> Iterator[Found]:
    """Nothing can be shown of a file that could not be read before. Call it after the file was tried."""
    readable = (DUPLICATE_ID.name, FILE_IGNORED.name)
    refused = {problem.path or "" for problem in change.before.files.problems if problem.code not in readable}
    for path in sorted(refused & change.touched):
        if path.startswith(folder):
            after = "another text" if path in change.after.tree.entries else ABSENT
            yield found(
                change, control, [Item(path)], Step((), "a text that Keel refuses", after), "The file"
            )


def by_name(
    change: Change, before: Iterable[tuple[str, str, T]], after: Iterable[tuple[str, str, T]]
) -> Iterator[tuple[str, T, tuple[str, T] | None]]:
    """Pairs what the changed files held with what they hold, by name, so moving it is no change."""
    now: dict[str, dict[str, T]] = {}
    for name, path, value in after:
        if path in change.touched:
            now.setdefault(name, {})[path] = value
    for name, path, value in before:
        places = now.get(name, {})
        yield path, value, (path, places[path]) if path in places else next(iter(places.items()), None)


def any_change(where: Where, before: Any, after: Any) -> Iterator[Step]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from any_change((*where, key), before.get(key, ABSENT), after.get(key, ABSENT))
    elif isinstance(before, BaseModel) and isinstance(after, BaseModel):
        yield from fields({})(where, before, after)
    elif not same(before, after):
        yield Step(where, before, after)


def neutral(where: Where, before: Any, after: Any) -> Iterable[Step]:
    return ()


def unless(is_safe: Callable[[Any, Any], bool]) -> Comparison:
    def compare(where: Where, before: Any, after: Any) -> Iterable[Step]:
        return () if same(before, after) or is_safe(before, after) else [Step(where, before, after)]

    return compare


def fields(known: Mapping[str, Comparison]) -> Comparison:
    """Compares two models. A field that is not known here loosens with any change."""

    def compare(where: Where, before: BaseModel, after: BaseModel) -> Iterator[Step]:
        for name in type(before).model_fields:
            yield from known.get(name, any_change)(
                (*where, name), getattr(before, name), getattr(after, name)
            )

    return compare


def keeps_entries(where: Where, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Step]:
    for key, value in before.items():
        yield from any_change((*where, key), value, after.get(key, ABSENT))


def phrases(texts: Iterable[str]) -> set[str]:
    return {" ".join(text.lower().split()) for text in texts}


grows = unless(lambda before, after: {*before} <= {*after})
phrases_grow = unless(lambda before, after: phrases(before) <= phrases(after))
falls = unless(lambda before, after: before is None or (after is not None and after <= before))
rises = unless(lambda before, after: before is None or (after is not None and after >= before))
