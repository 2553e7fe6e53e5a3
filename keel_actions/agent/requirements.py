"""requirements.txt: the team's packages beyond the harness's, each as name==version with hashes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keel_actions.agent.codes import REQUIREMENT_UNLOCKED
from keel_actions.core.findings import KeelError
from keel_actions.core.parsing import MAX_BYTES, decoded, too_large
from keel_actions.core.text import shown
from keel_actions.core.tree import Tree

REQUIREMENTS = "requirements.txt"

_COMMENT = re.compile(r"(?:^|\s)#.*")
_HASH = re.compile(r"\s--hash[= ]sha256:([0-9a-f]{64})(?!\S)")
_PIN = re.compile(
    r"([A-Za-z0-9][A-Za-z0-9._-]*)(?:\[[\w ,.-]*\])? ?== ?([0-9][A-Za-z0-9.!+]*)(?: ?; ?([ -~]+))?", re.ASCII
)


class Requirement(NamedTuple):
    # In lower case, with hyphens.
    name: str
    version: str
    marker: str | None
    # Each as sha256:HEX.
    hashes: tuple[str, ...]


def statements(text: str) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Each statement's line, its text without hashes, and its hashes."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", line).strip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(" ".join(parts).split()):
                hashes = tuple(f"sha256:{digest}" for digest in _HASH.findall(whole))
                yield number - len(parts) + 1, _HASH.sub("", whole), hashes
            parts = []


def _is_marker(text: str) -> bool:
    from packaging.markers import InvalidMarker, Marker

    try:
        Marker(text)
    except (InvalidMarker, RecursionError):
        return False
    # Written back for the installer, these would start an option or a comment.
    return not re.search(r"\s-|[#\\$]", text)


def parse_requirements(text: str) -> list[Requirement]:
    requirements, problems = [], []
    for line, statement, hashes in statements(text):
        pin = _PIN.fullmatch(statement)
        if pin and hashes and (pin[3] is None or _is_marker(pin[3])):
            requirements.append(Requirement(re.sub(r"[-_.]+", "-", pin[1]).lower(), pin[2], pin[3], hashes))
            continue
        if re.search(r"^[-./]|\s-|[/@\\]", statement):
            cause = "is an option, a URL, a path or an editable install"
            fix = "Remove it. Name the package as the index has it, and run:\n  keel lock"
        else:
            cause, fix = "is not pinned as name==version with hashes", "Run:\n  keel lock"
        problems.append(
            REQUIREMENT_UNLOCKED.finding(f"{shown(statement)} {cause}.", fix, path=REQUIREMENTS, line=line)
        )
    if problems:
        raise KeelError(*problems)
    return requirements


def read_requirements(tree: Tree) -> list[Requirement]:
    if REQUIREMENTS in tree.entries and tree.entries[REQUIREMENTS].size > MAX_BYTES:
        raise too_large(REQUIREMENTS, tree.entries[REQUIREMENTS].size)
    return parse_requirements(decoded(REQUIREMENTS, tree.read(REQUIREMENTS) or b""))
