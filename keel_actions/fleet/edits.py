"""Sets values in a team's YAML file, and leaves every other byte as it was."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from keel_actions.core.findings import KeelError
from keel_actions.core.parsing import parse_yaml
from keel_actions.fleet.codes import UPGRADE_STUCK

Values = Mapping[tuple[str, ...], str]

_PLAIN = re.compile(r"[a-z][\w.-]*[.-][\w.-]+(:\d+)?|retired")


def _with_value(text: str, where: tuple[str, ...], value: str) -> str:
    written = value if _PLAIN.fullmatch(value) else json.dumps(value)
    # Neither swap moves a character, and they let the composer read a bare @login and tab-indented JSON.
    composed = yaml.compose_all(text.replace("@", "_").replace("\t", " "), yaml.BaseLoader)
    node: Any = next(each for each in composed if each.value)
    for part in where:
        mapping, node = node, next((found for key, found in node.value if key.value == part), None)
    if node is not None:
        start, end = int(node.start_mark.index), int(node.end_mark.index)
        return text[:start] + " " * (start == end) + written + text[end:]
    # Above the second key, since comments above the first are the whole file's.
    mark = mapping.value[min(1, len(mapping.value) - 1)][0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = ", " if mapping.flow_style else newline + " " * mark.column
    return f"{text[: mark.index]}{where[-1]}: {written}{gap}{text[mark.index :]}"


def with_values(path: str, data: bytes, values: Values) -> bytes:
    """The edit is read back, since an anchor can defeat it."""
    wanted = json.loads(json.dumps(parse_yaml(path, data, mentions=200)))
    for where, value in values.items():
        holder = wanted
        for part in where[:-1]:
            holder = holder[part]
        holder[where[-1]] = value
    stuck = UPGRADE_STUCK.error(
        f"Keel cannot edit {path} without changing something else, as happens with YAML anchors.",
        "Make this change by hand: "
        + ", ".join(f"{'.'.join(where)}: {new}" for where, new in values.items()),
    )
    try:
        text = data.decode()
        for where, value in values.items():
            text = _with_value(text, where, value)
        if parse_yaml(path, text.encode(), mentions=200) == wanted:
            return text.encode()
    except (KeelError, yaml.YAMLError, AttributeError, UnicodeError) as error:
        raise stuck from error
    raise stuck
