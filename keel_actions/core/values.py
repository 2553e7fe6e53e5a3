"""Equality of JSON values. Python's own would call true and 1 the same."""

from collections.abc import Hashable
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
