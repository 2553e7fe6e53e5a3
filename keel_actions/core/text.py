"""Small pieces of wording, and the escape that keeps users' text from driving a terminal or a runner."""

import json
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

# Control characters other than newline and tab, line separators, direction overrides, lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNNER_COMMAND = re.compile(r"^(\s*:):|(##)(?=\[)", re.MULTILINE)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011", "''\"\"--", _INVISIBLE)


def as_read(text: str) -> str:
    """As it reads, whichever quotes and hyphens it has and however its characters were composed."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_PLAIN))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """Safe for a terminal and for a job log, where `::x::` starts a command and `##[x]` is one anywhere."""
    return _RUNNER_COMMAND.sub(lambda match: f"{match[1]}\\:" if match[1] else "##\\", printable(text))


def shortened(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit} more characters)"


def shown(value: Any, limit: int = 200) -> str:
    """A value as a message quotes it."""
    return shortened(json.dumps(value, ensure_ascii=False, default=str), limit)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], last: str = "and", limit: int = 8) -> str:
    words = list(items)
    if len(words) > limit:
        words = [*words[:limit], f"{len(words) - limit} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word[:100].lower(), list(known), n=1, cutoff=0)), None)
