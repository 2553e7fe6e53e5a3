"""What a sweep leaves for the next. It only spares work: no verdict is ever read from it."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from keel_actions.core.digests import digest_of, digest_of_json
from keel_actions.core.files import PACKAGE, cache_folder, replace_file
from keel_actions.core.model import Model
from keel_actions.fleet.protection import Seen
from keel_actions.policy.platform import Platform


class Head(Model):
    """A commit whose checks were posted, and what they rested on."""

    base: str
    pulls: tuple[int, ...]
    # The merged tree, if an envelope for it would change the gate, and those that it had.
    tree: str | None
    envelopes: tuple[str, ...]


class Swept(Model):
    # The digest of all that judges the repository, and that of its refs if every head was settled.
    grounds: str = ""
    refs: str = ""
    heads: dict[str, Head] = {}
    ruleset: Seen | None = None


class Memory(Model):
    format: Literal[1] = 1
    agents: dict[str, Swept] = {}


def grounds_of(platform: Platform, today: date) -> str:
    """A release can change the code and keep its version, and approvals end by the day."""
    sources = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".yaml"))
    code = digest_of(b"".join(path.read_bytes() for path in sources))
    return digest_of_json([code, platform.model_dump(mode="json"), str(today)])


def _file() -> Path:
    return cache_folder("fleet") / "sweep.json"


def recall() -> dict[str, Swept]:
    try:
        return dict(Memory.model_validate_json(_file().read_bytes()).agents)
    except (FileNotFoundError, ValidationError):
        return {}


def keep(agents: dict[str, Swept]) -> None:
    replace_file(_file(), Memory(agents=agents).model_dump_json().encode(), durable=False)
