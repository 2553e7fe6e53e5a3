"""Edits the seats in a manifest, and seats.keys, and leaves every other byte as it was."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from keel_actions.agent.files import MANIFEST, AgentFiles
from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.files import replace_file
from keel_actions.core.findings import KeelError
from keel_actions.core.parsing import decoded
from keel_actions.core.seat import Seat, login_spelling, seat_spelling
from keel_actions.core.tree import folder_tree, tree_of
from keel_actions.seats.keys import PublicKey
from keel_actions.seats.owners import KEYS
from keel_actions.seats.roster import Roster
from keel_actions.seats.snapshot import Snapshot

# Where it starts, where it ends, and the text to put there.
_Edit = tuple[int, int, str]


def _written(logins: Sequence[str]) -> str:
    is_plain = re.compile(r"(?!(null|true|false)$)[a-z][a-z0-9_-]*").fullmatch
    texts = [login if is_plain(login) else json.dumps(login) for login in logins]
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def _is_block(node: Any) -> bool:
    return not isinstance(node, yaml.ScalarNode) and not node.flow_style


def _end(node: Any) -> int:
    """A block's own end lies past the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _lines_after(text: str, at: int, indent: int, lines: Sequence[str]) -> _Edit:
    newline = "\r\n" if "\r\n" in text else "\n"
    line_end = at + len(re.split(r"[\r\n]", text[at:], maxsplit=1)[0])
    return line_end, line_end, "".join(f"{newline}{' ' * indent}{line}" for line in lines)


def _holders(text: str, entry: tuple[Any, Any], logins: Sequence[str]) -> _Edit:
    key, node = entry
    if not _is_block(node):
        start, end = node.start_mark.index, node.end_mark.index
        return start, end, " " * (start == end) + _written(logins)
    if [login_spelling(text[each.start_mark.index : _end(each)].strip("\"'")) for each in node.value] == [
        *logins[:-1]
    ]:
        dash = text.rindex("-", 0, node.value[0].start_mark.index)
        return _lines_after(
            text, _end(node), dash - text.rindex("\n", 0, dash) - 1, [f"- {_written(logins[-1:])}"]
        )
    return key.end_mark.index, _end(node), f": {_written(logins)}"


def _edits(text: str, holders: Mapping[Seat, Sequence[str]]) -> Iterator[_Edit]:
    # The swap moves no character, and lets the composer read a bare @login.
    root = next(node for node in yaml.compose_all(text.replace("@", "_"), yaml.BaseLoader) if node.value)
    absent: Any = None
    key, seats = next((pair for pair in root.value if pair[0].value == "seats"), (absent, absent))
    present = {seat_spelling(pair[0].value): pair for pair in seats.value} if _is_mapping(seats) else {}
    for seat in holders.keys() & present.keys():
        yield _holders(text, present[seat], holders[seat])
    lines = [f"{seat}: {_written(logins)}" for seat, logins in holders.items() if seat not in present]
    if not lines:
        return
    if key is None:
        yield _lines_after(
            text, _end(root), root.start_mark.column, ["seats:", *(f"  {line}" for line in lines)]
        )
    elif not present:
        yield key.end_mark.index, seats.end_mark.index, ":"
        yield _lines_after(text, seats.end_mark.index, key.start_mark.column + 2, lines)
    elif seats.flow_style:
        yield _end(seats.value[-1][1]), _end(seats.value[-1][1]), "".join(f", {line}" for line in lines)
    else:
        yield _lines_after(text, _end(seats), seats.value[0][0].start_mark.column, lines)


def _is_mapping(node: Any) -> bool:
    return isinstance(node, yaml.MappingNode)


def with_holders(text: str, holders: Mapping[Seat, Sequence[str]]) -> str:
    """The manifest with these seats held by these logins. Read it back: anchors can defeat an edit."""
    edits = sorted(_edits(text, holders), key=lambda edit: edit[0])
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text


def with_key(text: str, login: str, key: PublicKey) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return f"{text}{newline * (text[-1:] not in ('', chr(10)))}{login} {key.text}{newline}"


def without_logins(text: str, logins: Collection[str]) -> str:
    kept = []
    for line in text.splitlines(keepends=True):
        first = (line.lstrip("\ufeff").split() or ["#"])[0]
        names = first.strip('"').split(",")
        staying = [name for name in names if login_spelling(name) not in logins]
        if staying:
            kept.append(line if staying == names else line.replace(first, ",".join(staying), 1))
    return "".join(kept)


def _snapshot(files: Mapping[str, bytes]) -> Snapshot:
    return Snapshot(AgentFiles(tree_of(files)))


def give_seats(root: Path, login: str, key: PublicKey, seats: Sequence[Seat], *, replace: bool) -> Roster:
    tree = folder_tree(root, [*MANIFEST, KEYS])
    files = tree.read_all(tree.entries)
    before = _snapshot(files)
    path = before.files.manifest_path
    # Another field's mistake need not stop this, and lacking seats are simply added.
    if before.unreadable.get("seats") is not None or {"name", "model", "seats"} <= before.unreadable.keys():
        raise KeelError(*before.files.problems)
    for name, data in files.items():
        decoded(name, data)
    old = before.roster
    wanted = {seat: (login,) if replace else tuple(dict.fromkeys([*old.of(seat), login])) for seat in seats}
    manifest = with_holders(files[path].decode(), {s: new for s, new in wanted.items() if new != old.of(s)})
    keys = files.get(KEYS, b"").decode()
    holders = {seat: wanted.get(seat, old.of(seat)) for seat in Seat}
    if replace:
        unseated = {name for seat in seats for name in old.of(seat)}.difference(*holders.values())
        keys = without_logins(keys, {login, *unseated})
    if replace or login not in old.logins_of(key.fingerprint):
        keys = with_key(keys, login, key)
    edited = {path: manifest.encode(), KEYS: keys.encode()}
    after = _snapshot(edited)
    if after.fields | {"seats": 0} != before.fields | {"seats": 0} or any(
        after.roster.of(seat) != holders[seat] for seat in Seat
    ):
        raise FILE_INVALID.error(
            "Keel cannot edit these seats without changing something else, as happens with YAML anchors.",
            "Write each seat's holders out in full, and run this again.",
            path=path,
        )
    for name, data in edited.items():
        replace_file(root / name, data)
    return after.roster
