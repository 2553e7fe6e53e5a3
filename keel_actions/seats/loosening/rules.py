"""A rule may only come to catch more."""

from collections.abc import Iterator

from keel_actions.agent.rules import Action
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.found import (
    ABSENT,
    Found,
    Step,
    by_name,
    fields,
    found,
    grows,
    neutral,
    phrases_grow,
    unless,
    unreadable_before,
)
from keel_actions.seats.owners import Item

_CONTROL = "a rule"

compare_rule = fields(
    {
        "description": neutral,
        "action": unless(lambda before, after: (before, after) == (Action.MASK, Action.BLOCK)),
        "words": phrases_grow,
        "patterns": grows,
        "applies_to": grows,
    }
)


def loosened(change: Change) -> Iterator[Found]:
    before, after = (
        ((placed.rule.id, placed.path, placed) for placed in side.files.rules)
        for side in (change.before, change.after)
    )
    for path, old, match in by_name(change, before, after):
        name = f"rule {old.rule.id}"
        if match is None:
            step = Step((), [*old.rule.words, *old.rule.patterns], ABSENT)
            yield found(change, _CONTROL, [Item(path)], step, f"The {name}")
            continue
        new = match[1]
        for step in compare_rule(("rules", new.position), old.rule, new.rule):
            yield found(
                change, _CONTROL, [Item(path), Item(new.path)], step, f"{step.where[-1]} of the {name}"
            )
    yield from unreadable_before(change, _CONTROL, "rules/")
