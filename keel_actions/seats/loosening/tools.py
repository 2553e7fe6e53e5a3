"""Tool contracts, the code of write tools, and the answer schema."""

import ast
import warnings
from collections.abc import Iterator

from keel_actions.agent.files import ANSWER_SCHEMA
from keel_actions.agent.tools import ToolEffect
from keel_actions.core.parsing import MAX_BYTES
from keel_actions.core.tree import Tree
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.found import (
    ABSENT,
    Found,
    Step,
    by_name,
    fields,
    found,
    neutral,
    unreadable_before,
)
from keel_actions.seats.loosening.schemas import schema_steps
from keel_actions.seats.owners import Item

_CONTRACT, _WRITES, _ANSWER = "a tool's contract", "what the agent may write", "the answer schema"

_contract = fields(
    {
        "editor_schema": neutral,
        "description": neutral,
        "input_schema": schema_steps,
        "output_schema": schema_steps,
    }
)


def _contracts(change: Change) -> Iterator[Found]:
    before, after = (
        [(tool.name, path, tool) for path, tool in side.files.tools.items() if path in change.touched]
        for side in (change.before, change.after)
    )
    for path, old, match in by_name(change, before, after):
        if match is None:
            # Or it could come back, in a second change, as a new read tool with any schema.
            yield found(change, _CONTRACT, [Item(path)], Step((), old.effect, ABSENT), f"The tool {old.name}")
        else:
            for step in _contract((), old, match[1]):
                yield found(change, _CONTRACT, [Item(path), Item(match[0])], step)
    known = {name for name, _, _ in before}
    for name, path, tool in after:
        if tool.effect is not ToolEffect.READ and name not in known:
            yield found(
                change, _WRITES, [Item(path)], Step(("effect",), ABSENT, tool.effect), f"The tool {name}"
            )
    yield from unreadable_before(change, _CONTRACT, "tools/")


def _program(tree: Tree, path: str) -> str | None:
    """Python without its comments and layout. It is parsed, never run."""
    entry = tree.entries.get(path)
    if entry and path.endswith(".py") and entry.size <= MAX_BYTES:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.dump(ast.parse(tree.read(path) or b""))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
    return entry and entry.oid


def _code(change: Change) -> Iterator[Found]:
    """Whether or not a write contract names it yet, or the code could land first with one key."""
    for path in change.paths:
        is_code = path.startswith("tools/") and not path.lower().endswith((".json", ".md", "/.gitkeep"))
        if is_code and _program(change.before.tree, path) != _program(change.after.tree, path):
            before, after = (digest[:12] if digest else ABSENT for digest in change.items[Item(path)])
            yield found(change, _WRITES, [Item(path)], Step((), before, after), "The code of a write tool")


def _answer_schema(change: Change) -> Iterator[Found]:
    if ANSWER_SCHEMA in change.touched:
        before, after = change.before.files.answer_schema, change.after.files.answer_schema
        if before is None and after is not None:
            # With nothing before it, the dialect that a schema names takes nothing away.
            before = {key: after[key] for key in ("$schema", "$id") if key in after}
        if before is not None:
            for step in schema_steps((), before, ABSENT if after is None else after):
                yield found(change, _ANSWER, [Item(ANSWER_SCHEMA)], step, "" if step.where else "The schema")
        yield from unreadable_before(change, _ANSWER, ANSWER_SCHEMA)


def loosened(change: Change) -> Iterator[Found]:
    yield from _contracts(change)
    yield from _code(change)
    yield from _answer_schema(change)
