"""A change as a unified diff for a model to read: bounded, with secrets masked."""

from collections.abc import Sequence
from difflib import unified_diff

from keel_actions.core.text import listed, printable, shortened
from keel_actions.core.tree import Tree
from keel_actions.harness.secrets import mask_secrets
from keel_actions.seats.blobs import preloaded
from keel_actions.seats.keys import is_private_key

_MAX_FILE_BYTES = 200_000
_MAX_FILES = 500
_MAX_OF_ONE_FILE = 30_000
_MAX_IN_ALL = 120_000


def _lines(tree: Tree, path: str) -> list[str] | None:
    if path in tree.entries and tree.entries[path].size > _MAX_FILE_BYTES:
        return None
    data = tree.read(path) or b""
    if b"\0" in data or is_private_key(data):
        return None
    # Whole, since a hunk may hold a secret's middle and not what shows it to be one.
    return mask_secrets(data.decode(errors="replace")).splitlines()


def _file_diff(base: Tree, head: Tree, path: str) -> str:
    names = [
        f"{printable(path)} (mode {tree.entries[path].mode})" if path in tree.entries else "/dev/null"
        for tree in (base, head)
    ]
    before, after = _lines(base, path), _lines(head, path)
    if before is None or after is None:
        hunks = ["Not shown: binary, too large, or a private key."]
    else:
        hunks = list(unified_diff(before, after, lineterm=""))[2:]
    text = "\n".join(hunks) or "No line differs, but for line endings or masked secrets."
    return f"--- {names[0]}\n+++ {names[1]}\n{shortened(printable(text), _MAX_OF_ONE_FILE)}\n"


def diff_of(base: Tree, head: Tree, paths: Sequence[str]) -> str:
    """Made here and not by git, which lets a change's .gitattributes hide a file."""
    base, head = (preloaded(tree, paths[:_MAX_FILES]) for tree in (base, head))
    parts: list[str] = []
    room = _MAX_IN_ALL
    for path in paths[:_MAX_FILES]:
        if room <= 0:
            break
        parts.append(_file_diff(base, head, path))
        room -= len(parts[-1])
    if left_out := paths[len(parts) :]:
        parts.append(f"Not shown, for length: {printable(listed(left_out, limit=200))}.\n")
    return "".join(parts) or "Nothing changed.\n"
