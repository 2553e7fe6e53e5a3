"""YAML and JSON as plain values, within limits.

Only JSON's own spellings become numbers, booleans and null, so NO, on, 12:30, 007 and dates stay text.
"""

import io
import json
import math
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from keel_actions.core.codes import FILE_LIMIT, FILE_SYNTAX
from keel_actions.core.findings import KeelError
from keel_actions.core.model import TypedFloat
from keel_actions.core.text import shown

MAX_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_VALUES = 200_000

Location = Sequence[str | int]
# Takes "Ref" and the value of `!Ref value`.
Tagged = Callable[[str, Any], Any]

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_NUMBER = re.compile(
    r"(0|-?[1-9][0-9]{0,99})|-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
# `@mara` is how people write a login, and YAML reserves a leading @.
_BARE_MENTION = re.compile(rb"(?:[:,\[-] *)(@[\w-]+)")


def too_large(path: str, size: int, limit: int = MAX_BYTES) -> KeelError:
    return FILE_LIMIT.error(
        f"The file has {size:,} bytes, and the limit is {limit:,}.", "Split it or shorten it.", path=path
    )


def _too_deep(path: str, line: int | None = None) -> KeelError:
    return FILE_LIMIT.error(
        f"Values nest more than {MAX_DEPTH} levels deep.", "Flatten them.", path=path, line=line
    )


def decoded(path: str, data: bytes) -> str:
    """UTF-8 text, without a BOM, with every line ending as a newline."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FILE_SYNTAX.error(
            "This is not UTF-8 text.", "Save it as UTF-8.", path=path, line=line
        ) from error


def _plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        if number[1]:
            return int(text)
        if math.isfinite(value := TypedFloat(text)):
            return value
    return text


class _Builder:
    """Builds values from libyaml's events, so that limits hold before anything is expanded."""

    def __init__(self, path: str, next_event: Callable[[], Any], tagged: Tagged | None) -> None:
        self.tagged = tagged
        self.path = path
        self.next_event = next_event
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = 0
        self.deepest = 0

    def refusal(self, event: Any, message: str, fix: str) -> KeelError:
        return FILE_SYNTAX.error(message, fix, path=self.path, line=event.start_mark.line + 1)

    def document(self) -> Any:
        found = None
        self.next_event()
        while type(start := self.next_event()) is yaml.DocumentStartEvent:
            value = self.value(self.next_event(), 0)
            if value is not None:
                if found is not None:
                    raise self.refusal(start, "A second document starts here.", "Give it a file of its own.")
                found = value
            self.next_event()
        return found

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.node(event, depth)
        values, deepest, self.deepest = self.values, self.deepest, depth
        value = self.node(event, depth)
        self.anchors[event.anchor] = value, self.values - values, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if event.tag is not None and not (kind is ScalarEvent and event.tag in _TEXT_TAGS):
            if self.tagged and event.tag.startswith("!"):
                name, event.tag = event.tag[1:], "!" if kind is ScalarEvent else None
                return self.tagged(name, self.node(event, depth))
            raise self.refusal(event, f"The tag {event.tag} means nothing here.", "Quote the value.")
        if kind is ScalarEvent:
            # Long text weighs more, so that aliases cannot multiply it either.
            self.values += 1 + (len(event.value) >> 6)
            return event.value if event.style or event.tag else _plain_scalar(event.value)
        self.values += 1
        self.descend(event, depth + 1)
        if kind is MappingStartEvent:
            return self.mapping(depth + 1)
        items = []
        while type(item := self.next_event()) is not SequenceEndEvent:
            items.append(self.value(item, depth + 1))
        return items

    def descend(self, event: Any, depth: int) -> None:
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_DEPTH:
                raise _too_deep(self.path, event.start_mark.line + 1)

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.refusal(
                event, f"*{event.anchor} names no finished anchor.", "Define it above, or quote the value."
            )
        value, size, height = self.anchors[event.anchor]
        self.descend(event, depth + height)
        self.values += size
        if self.values > MAX_VALUES:
            raise FILE_LIMIT.error(
                f"Aliases expand to more than {MAX_VALUES:,} values.",
                "Use fewer aliases.",
                path=self.path,
                line=event.start_mark.line + 1,
            )
        return value

    def mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while type(key := self.next_event()) is not MappingEndEvent:
            if type(key) is not ScalarEvent:
                raise self.refusal(key, "A key must be plain text.", "Quote text that starts with { or [.")
            if key.value in own:
                raise self.refusal(key, f"The key {shown(key.value)} appears twice.", "Keep one of the two.")
            own[key.value] = self.value(self.next_event(), depth)
        if "<<" not in own:
            return own
        merged = own.pop("<<")
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise self.refusal(key, "<< can merge only mappings.", "Point it at a mapping's anchor.")
            own = source | own
        return own


def _quote_mention(data: bytes, error: yaml.MarkedYAMLError) -> bytes | None:
    """The data with quotes round the @login that the scanner stopped at, if that is what stopped it."""
    if error.problem_mark is None or error.context != "while scanning for the next token":
        return None
    lines = data.splitlines(keepends=True)
    for number, line in enumerate(lines[error.problem_mark.line :][:1], error.problem_mark.line):
        for match in _BARE_MENTION.finditer(line):
            if len(line[: match.start(1)].decode("utf-8-sig", "replace")) == error.problem_mark.column:
                lines[number] = b'%b"%b"%b' % (line[: match.start(1)], match[1], line[match.end(1) :])
                return b"".join(lines)
    return None


def _likely_fix(data: bytes) -> str:
    if "\N{NO-BREAK SPACE}".encode() in data:
        return "The file has no-break spaces, as text pasted from a page does: make them plain spaces."
    if b"```" in data:
        return "Remove the ``` lines of the Markdown fence."
    return "Indent with spaces, not tabs, and quote text that holds ': ' or starts with a symbol."


def parse_yaml(path: str, data: bytes, *, mentions: int = 0, tagged: Tagged | None = None) -> Any:
    """`mentions` is how many unquoted @logins the file may hold."""
    if len(data) > MAX_BYTES:
        raise too_large(path, len(data))
    try:
        return _Builder(path, yaml.CBaseLoader(data).get_event, tagged).document()
    except yaml.MarkedYAMLError as error:
        if mentions and (quoted := _quote_mention(data, error)):
            return parse_yaml(path, quoted, mentions=mentions - 1)
        # libyaml reads ahead, so it can reach its own, higher limit first.
        if "nesting depth" in str(error.problem):
            raise _too_deep(path) from error
        raise FILE_SYNTAX.error(
            f"This is not valid YAML: {' '.join(filter(None, (error.problem, error.context)))}.",
            _likely_fix(data),
            path=path,
            line=error.problem_mark.line + 1 if error.problem_mark else None,
        ) from error
    except yaml.reader.ReaderError as error:
        raise FILE_SYNTAX.error(
            f"This is not UTF-8 text: {error.reason}.",
            "Save the file as UTF-8, without control characters.",
            path=path,
            line=data.count(b"\n", 0, error.position) + 1,
        ) from error


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [item for item in level if isinstance(item, dict | list)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def parse_json(path: str, data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise too_large(path, len(data))

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                raise FILE_SYNTAX.error(
                    f"The key {shown(key)} appears twice.", "Keep one of the two.", path=path
                )
            mapping[key] = value
        return mapping

    try:
        value = json.loads(data, object_pairs_hook=unique)
        # Refuses NaN, infinities and half a surrogate pair, which Python reads and JSON does not have.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except RecursionError as error:
        raise _too_deep(path) from error
    except ValueError as error:
        raise FILE_SYNTAX.error(
            f"This is not valid JSON: {error}.",
            "Save it as UTF-8 JSON, with no comments or trailing commas.",
            path=path,
            line=getattr(error, "lineno", None),
        ) from error
    if _depth(value) > MAX_DEPTH:
        raise _too_deep(path)
    return value


@lru_cache(maxsize=4)
def locator(data: bytes) -> Callable[[Location], int]:
    """Gives the line of the deepest part of a location that the file has. For files that have been parsed."""
    try:
        # Neither swap moves a line, and they let the composer read @logins and tab-indented JSON.
        nodes = list(yaml.compose_all(data.replace(b"@", b"_").replace(b"\t", b" "), yaml.CBaseLoader))
    except yaml.YAMLError:
        nodes = []
    root = next((node for node in nodes if node.value), None)

    @cache
    def children(node: yaml.Node | None) -> dict[str | int, tuple[int, yaml.Node]]:
        if isinstance(node, yaml.MappingNode):
            return {key.value: (key.start_mark.line + 1, value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return {index: (item.start_mark.line + 1, item) for index, item in enumerate(node.value)}
        return {}

    def locate(location: Location) -> int:
        line, node = 1, root
        for part in location:
            line, node = children(node).get(part, (line, node))
        return line

    return locate


def line_of(data: bytes, location: Location) -> int:
    return locator(data)(location)
