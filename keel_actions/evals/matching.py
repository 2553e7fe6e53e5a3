"""What it means for an answer to hold a value or a phrase."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

from keel_actions.core.findings import KeelError
from keel_actions.core.model import as_typed
from keel_actions.core.parsing import parse_json
from keel_actions.core.text import as_read
from keel_actions.core.values import identity

Schema = dict[str, Any]

_FENCE_LABEL = re.compile(r"^[\w-]*")
_NAME_BEFORE, _NAME_AFTER = re.compile(r"[A-Za-z0-9][-._]?\Z"), re.compile(r"[-._]?[A-Za-z0-9]")
_NUMBER_BEFORE, _NUMBER_AFTER = re.compile(r"[0-9][.,]?\Z"), re.compile(r"[.,]?[0-9]")


def _object(text: str) -> dict[str, Any] | None:
    with suppress(KeelError):
        if isinstance(value := parse_json("answer", text.encode(errors="replace")), dict):
            return value
    return None


def object_in(answer: Any) -> dict[str, Any] | None:
    """The one JSON object that an answer is or holds. Two that differ are no answer."""
    if not isinstance(answer, str):
        return answer if isinstance(answer, dict) else None
    start, end = answer.find("{"), answer.rfind("}") + 1
    in_array = answer[:start].rstrip().endswith("[")
    if not in_array and (whole := _object(answer[start:end])) is not None:
        return whole
    fenced = (_object(_FENCE_LABEL.sub("", block)) for block in answer.split("```")[1::2])
    found = {identity(each): each for each in fenced if each is not None}
    return next(iter(found.values())) if len(found) == 1 else None


def scalars(value: Any, *, keys: bool = False) -> list[str]:
    found: list[str] = []
    _gather((value,), found, keys)
    return found


def _gather(items: Iterable[Any], found: list[str], keys: bool) -> None:
    for item in items:
        if type(item) is str:
            found.append(item)
        elif isinstance(item, dict):
            found += item if keys else ()
            _gather(item.values(), found, keys)
        elif isinstance(item, (list, tuple)):
            _gather(item, found, keys)
        elif item is not None:
            found.append(str(as_typed(item)))


def folded(text: str) -> str:
    return " ".join(as_read(text).casefold().split())


def _stands_alone(
    part: str, text: str, before: re.Pattern[str] | None, after: re.Pattern[str] | None
) -> bool:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        joined = before and before.search(text, max(0, at - 2), at)
        if not (joined or (after and after.match(text, at + len(part)))):
            return True
    return False


def cites(text: str, name: str) -> bool:
    """HS-2 is not in HS-21 or HS-2.1."""
    return _stands_alone(name, text, _NAME_BEFORE, _NAME_AFTER)


def says(folded_text: str, phrase: str) -> bool:
    """`5 days` is not in `15 days`."""
    phrase = folded(phrase)
    before = _NUMBER_BEFORE if phrase[:1].isdigit() else None
    return _stands_alone(phrase, folded_text, before, _NUMBER_AFTER if phrase[-1:].isdigit() else None)


def _branches(schemas: list[Any], root: Schema) -> list[Schema]:
    """These schemas, and all that they name through $ref, allOf, anyOf and oneOf."""
    found: dict[int, Schema] = {}
    while schemas:
        schema = schemas.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            schemas += [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
            if (reference := schema.get("$ref", "")).startswith("#"):
                target: Any = root
                for part in reference.split("/")[1:]:
                    target = target.get(part) if isinstance(target, dict) else None
                schemas.append(target)
    return list(found.values())


def _comparable(value: Any, schemas: list[Any], root: Schema) -> Hashable:
    if not isinstance(value, dict | list):
        return identity(unicodedata.normalize("NFC", value) if isinstance(value, str) else value)
    branches = _branches(schemas, root)
    if isinstance(value, dict):
        return frozenset(
            (key, _comparable(item, [_property(each, key) for each in branches], root))
            for key, item in value.items()
        )
    items = [_comparable(item, [each.get("items") for each in branches], root) for item in value]
    is_set = any(each.get("uniqueItems") for each in branches)
    return "array", frozenset(items) if is_set else tuple(items)


def _property(schema: Schema, key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties"))


def same_field(name: str, expected: Any, got: Any, schema: Schema | None) -> bool:
    """Strict about types, and about order unless the answer schema marks an array uniqueItems."""
    root = schema or {}
    return identity(expected) == identity(got) or (
        _comparable({name: expected}, [root], root) == _comparable({name: got}, [root], root)
    )
