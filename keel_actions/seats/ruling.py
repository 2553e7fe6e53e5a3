"""A ruling's file: Markdown with YAML front matter, at rulings/ID.md, with its signature at ID.md.sig."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import KeelError
from keel_actions.core.model import Model, Text
from keel_actions.core.seat import Seat
from keel_actions.seats.owners import RULINGS, Item

NAMESPACE = "keel-ruling"
SIGNATURE = ".sig"
MAX_RULING_BYTES = 64 << 20

_LAYOUT = re.compile(rb"---\n(.*?\n)covers:\n  - (.*?)\n---\n(.*)", re.DOTALL)


class Digests(NamedTuple):
    """None where the item does not exist."""

    before: str | None
    after: str | None


class Heading(Model):
    format: Literal[1]
    id: Text
    agent: Text
    seat: Seat
    login: Text


@dataclass(frozen=True)
class Ruling:
    heading: Heading
    covers: Mapping[Item, Digests]
    reason: str

    @property
    def path(self) -> str:
        """A ruling counts only here. The folder is append-only, so an id that has landed is spent."""
        return f"{RULINGS}/{self.heading.id}.md"

    def written(self) -> bytes:
        lines = ["---"]
        lines += (f"{key}: {json.dumps(value)}" for key, value in self.heading.model_dump().items())
        lines.append("covers:")
        for item, digests in self.covers.items():
            entry = {key: value for key, value in item._asdict().items() if value is not None}
            lines.append(f"  - {json.dumps(entry | digests._asdict())}")
        return "\n".join([*lines, "---", "", self.reason, ""]).encode(errors="replace")


def read_ruling(path: str, data: bytes) -> Ruling:
    """Raises ValueError. The entries are JSON, which is YAML too, and far quicker to read by the thousand."""
    if not (parts := _LAYOUT.fullmatch(data)):
        raise ValueError("it does not have a ruling's front matter")
    try:
        heading = load_yaml(Heading, path, parts[1])
        covers = {
            Item("" + entry["path"], entry.get("field")): Digests(entry["before"], entry["after"])
            for entry in json.loads(b"[%b]" % parts[2].replace(b"\n  - ", b","))
        }
    except KeelError as error:
        raise ValueError(str(error).rstrip(".")) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError("its list of what it covers cannot be read") from error
    return Ruling(heading, covers, parts[3].decode(errors="replace").strip())
