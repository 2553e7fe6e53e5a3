"""Fills the templates in templates/, which are CloudFormation with three additions.

<name>        a value. In a list, a name that stands for several values gives one item for each.
When: name    keeps the mapping that holds it only if the value is true or not empty.
Each: name    repeats the mapping that holds it, once for each set of values in that list.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import yaml

Values = Mapping[str, Any]

_NAME = re.compile(r"<([a-z_0-9]+)>")


@cache
def _source(name: str) -> Any:
    return yaml.load((Path(__file__).parent / "templates" / f"{name}.yaml").read_bytes(), yaml.CSafeLoader)


def _texts(text: str, values: Values) -> Iterator[Any]:
    parts = _NAME.split(text)
    choices = [
        [part] if at % 2 == 0 else values[part] if isinstance(values[part], list) else [values[part]]
        for at, part in enumerate(parts)
    ]
    if _NAME.fullmatch(text):
        yield from choices[1]
    else:
        yield from ("".join(map(str, chosen)) for chosen in product(*choices))


def _scopes(node: Any, values: Values) -> list[Values]:
    if not isinstance(node, dict):
        return [values]
    scopes = [{**values, **each} for each in values[node["Each"]]] if "Each" in node else [values]
    return [scope for scope in scopes if "When" not in node or scope[node["When"]]]


def _filled(node: Any, values: Values) -> Any:
    match node:
        case str():
            (only,) = _texts(node, values)
            return only
        case list():
            return [
                each
                for item in node
                for scope in _scopes(item, values)
                for each in (_texts(item, scope) if isinstance(item, str) else [_filled(item, scope)])
            ]
        case dict():
            return {
                _filled(key, scope): _filled(item, scope)
                for key, item in node.items()
                if key not in ("When", "Each")
                for scope in _scopes(item, values)
            }
    return node


def fill(name: str, values: Values) -> dict[str, Any]:
    return dict(_filled(_source(name), values))
