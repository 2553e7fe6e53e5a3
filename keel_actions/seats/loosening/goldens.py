"""A golden may only come to demand more."""

from collections.abc import Iterator

from keel_actions.agent.golden import Expected, ExpectedText, Golden
from keel_actions.agent.reply import Status
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.found import (
    ABSENT,
    Found,
    Step,
    Where,
    any_change,
    by_name,
    falls,
    fields,
    found,
    grows,
    keeps_entries,
    neutral,
    phrases,
    phrases_grow,
    unless,
    unreadable_before,
)
from keel_actions.seats.owners import Item

_CONTROL = "a golden"

_text = fields(
    {
        "contains": phrases_grow,
        "not_contains": phrases_grow,
        "matches": grows,
        "any_of": unless(lambda before, after: not before or (after and phrases(after) <= phrases(before))),
    }
)


def _expected(where: Where, before: Expected | str, after: Expected | str) -> Iterator[Step]:
    if isinstance(before, str) or isinstance(after, str):
        yield from any_change(where, before, after)
        return
    yield from keeps_entries(where, before.citations, after.citations)
    yield from fields({"answer_fields": keeps_entries, "text": neutral})(where, before, after)
    yield from _text((*where, "text"), before.text or ExpectedText(), after.text or ExpectedText())
    # In prose a citation need only appear; in fields it must be the field's value.
    if before.citations and is_prose(after) and not is_prose(before):
        yield Step((*where, "text"), before.text or ABSENT, after.text or ABSENT)


def is_prose(expected: Expected) -> bool:
    return expected.text is not None and not expected.answer_fields


_golden = fields(
    {
        "seat": neutral,
        "added": neutral,
        "question": neutral,
        "turns": neutral,
        "expected": _expected,
        "behaviour": fields(
            {
                "tools_called": grows,
                "tools_not_called": grows,
                "max_tool_calls": falls,
                "max_tokens": falls,
                "status": neutral,
                "rule_fired": unless(lambda before, after: before is None),
            }
        ),
    }
)


def _status(golden: Golden) -> Status | None:
    return golden.behaviour.status or (None if golden.kind.guards else Status.ANSWERED)


def steps(before: Golden, after: Golden) -> Iterator[Step]:
    if before.prompts != after.prompts:
        where = "turns" if after.question is None else "question"
        yield Step((where,), before.question or before.turns, after.question or after.turns)
    yield from _golden((), before, after)
    yield from any_change(("behaviour", "status"), _status(before), _status(after))


def loosened(change: Change) -> Iterator[Found]:
    # A retired golden is not asked, so nothing done to it loosens.
    before = [(golden.id, path, golden) for path, golden in change.before.files.active_goldens.items()]
    yield from unreadable_before(change, _CONTROL, "goldens/")
    if not before:
        return
    now = change.after.files.goldens
    for path, old, match in by_name(change, before, ((each.id, at, each) for at, each in now.items())):
        if match:
            for step in steps(old, match[1]):
                yield found(change, _CONTROL, [Item(path), Item(match[0])], step)
        elif path in now:
            yield found(change, _CONTROL, [Item(path)], Step(("id",), old.id, now[path].id))
        else:
            step = Step((), old.question or old.turns, ABSENT)
            yield found(change, _CONTROL, [Item(path)], step, f"The golden {old.id}")
