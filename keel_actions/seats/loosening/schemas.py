"""Any edit to a JSON Schema's meaning loosens it, outside a short closed list of tightenings.

The list holds only where every keyword on the way down is on it too: under `not`, `oneOf` or `if`,
or behind a `$ref`, a tighter part can make a looser whole.
"""

from collections.abc import Callable, Iterator
from typing import Any

from keel_actions.core.values import identity, same
from keel_actions.seats.loosening.found import ABSENT, Step, Where

_ANNOTATIONS = {"title", "description", "examples", "$comment"}
_HOLD_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"),
}
# With one of these about, a part's meaning depends on the rest.
_ENTANGLING = {"$dynamicRef", "$recursiveRef", "$anchor", "unevaluatedProperties", "unevaluatedItems"}


def _set(value: Any) -> set[Any]:
    return {*map(identity, value if isinstance(value, list) else [value])}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _narrows(before: Any, after: Any) -> bool:
    return before is ABSENT or _set(after) <= _set(before)


def _rises(before: Any, after: Any) -> bool:
    return _is_number(after) and (before is ABSENT or (_is_number(before) and after >= before))


def _falls(before: Any, after: Any) -> bool:
    return _is_number(after) and (before is ABSENT or (_is_number(before) and after <= before))


_TIGHTENINGS: dict[str, Callable[[Any, Any], bool]] = {
    "required": lambda before, after: before is ABSENT or _set(before) <= _set(after),
    "additionalProperties": lambda before, after: after is False,
    **dict.fromkeys(("enum", "type"), _narrows),
    **dict.fromkeys(("const", "pattern"), lambda before, after: before is ABSENT),
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"), _rises),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"), _falls),
}


def _meaning(schema: Any) -> Any:
    """Without annotations, and with the lists whose order says nothing in one order."""
    if isinstance(schema, list):
        return [_meaning(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    meaning: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in _HOLD_SCHEMAS_BY_NAME and isinstance(value, dict):
            meaning[keyword] = {name: _meaning(each) for name, each in value.items()}
        elif keyword in _HOLD_SCHEMAS:
            meaning[keyword] = _meaning(value)
        elif keyword in ("required", "enum", "type") and isinstance(value, list):
            meaning[keyword] = sorted(value, key=repr)
        elif keyword not in _ANNOTATIONS:
            meaning[keyword] = value
    return meaning


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
        value = [*value.values()]
    for each in value if isinstance(value, list) else ():
        yield from _entries(each)


def _points_outside_definitions(schema: Any) -> bool:
    """Such a reference can give an annotation a meaning, or put a tightened part under a `not`."""
    for key, value in _entries(schema):
        if key == "$ref" and isinstance(value, str):
            parts = value.split("/")
            if len(parts) != 3 or parts[:2] not in (["#", "$defs"], ["#", "definitions"]):
                return True
    return False


def _steps(where: Where, before: Any, after: Any) -> Iterator[Step]:
    if same(before, after):
        return
    if not isinstance(before, dict) or not isinstance(after, dict):
        yield Step(where, before, after)
        return
    for keyword in before | after:
        old, new, at = before.get(keyword, ABSENT), after.get(keyword, ABSENT), (*where, keyword)
        if same(old, new):
            continue
        if keyword == "properties" and new is not ABSENT:
            # Naming a property lets it past whatever was said of the unnamed ones.
            unnamed: Any = {} if before.get("additionalProperties", True) is True else ABSENT
            named = {} if old is ABSENT else old
            for name in named | new:
                yield from _steps((*at, name), named.get(name, unnamed), new.get(name, ABSENT))
        elif keyword == "items" and new is not ABSENT:
            yield from _steps(at, {} if old is ABSENT else old, new)
        elif new is ABSENT or keyword not in _TIGHTENINGS or not _TIGHTENINGS[keyword](old, new):
            yield Step(at, old, new)


def schema_steps(where: Where, before: Any, after: Any) -> Iterator[Step]:
    if same(before, after):
        return
    both = [before, after]
    if _points_outside_definitions(both):
        yield Step(where, before, after)
        return
    before, after = _meaning(both)
    steps = list(_steps(where, before, after))
    if not steps and not same(before, after) and any(key in _ENTANGLING for key, _ in _entries(both)):
        steps = [Step(where, before, after)]
    yield from steps
