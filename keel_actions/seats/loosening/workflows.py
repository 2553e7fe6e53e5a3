"""The workflow that calls the platform may only move to a newer major version."""

import json
import re
from collections.abc import Iterator
from typing import Any

from keel_actions.core.findings import KeelError
from keel_actions.core.parsing import MAX_BYTES, parse_yaml
from keel_actions.core.tree import Tree
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.found import ABSENT, Found, Step, any_change, found
from keel_actions.seats.owners import Item

WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_MAJOR = re.compile(r"(.+)@v([0-9]{1,9})")
# A job with a required check's name would stand in for it.
_CALLS_OR_MIMICS = r"/agent\.yml@|platform-check|eval-gate"


def mention_of(repository: str) -> re.Pattern[str]:
    return re.compile(f"{re.escape(repository)}[/@]|{_CALLS_OR_MIMICS}", re.IGNORECASE)


def _callers(tree: Tree, paths: list[str], repository: str) -> dict[str, Any]:
    """The team's other workflows, such as its linter, are ordinary files."""
    callers = {}
    for path in paths:
        if entry := tree.entries.get(path):
            callers[path] = f"a text that Keel cannot read ({entry.oid[:12]})"
            try:
                if entry.size <= MAX_BYTES:
                    callers[path] = parse_yaml(path, tree.read(path) or b"")
                    if not mention_of(repository).search(json.dumps(callers[path])):
                        del callers[path]
            except KeelError:
                pass
    return callers


def _is_upgrade(step: Step) -> bool:
    old, new = (_MAJOR.fullmatch(str(value)) for value in (step.before, step.after))
    is_call = len(step.where) == 3 and step.where[::2] == ("jobs", "uses")
    return bool(is_call and old and new and old[1] == new[1] and int(new[2]) > int(old[2]))


def loosened(change: Change, repository: str) -> Iterator[Found]:
    paths = [path for path in change.paths if WORKFLOW.fullmatch(path)]
    before, after = (_callers(side.tree, paths, repository) for side in (change.before, change.after))
    renamed_to = [path for path in after if path not in before]
    pairs = [(old, old if old in after or not renamed_to else renamed_to.pop()) for old in before]
    for old, new in [*pairs, *((path, path) for path in renamed_to)]:
        for step in any_change((), before.get(old, ABSENT), after.get(new, ABSENT)):
            if not _is_upgrade(step):
                what = "" if step.where else "The call to the platform"
                yield found(change, "the caller workflow", [Item(old), Item(new)], step, what)
