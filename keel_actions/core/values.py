"""JSON values: their texts, and their equality, since Python's own would call true and 1 the same."""

from collections.abc import Hashable, Iterator
from typing import Any


def identity(value: Any) -> Hashable:
    """Equal for equal JSON values: true is not 1, and 1 is 1.0."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return ("array", *map(identity, value))
    return isinstance(value, bool), value


def same(left: Any, right: Any) -> bool:
    return identity(left) == identity(right)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
