"""Every path must be a plain file, and mean the same on Linux, macOS and Windows."""

from collections.abc import Iterator
from unicodedata import normalize

from keel_actions.agent.files import MANIFEST
from keel_actions.check.codes import PATH_REFUSED
from keel_actions.core.findings import Finding
from keel_actions.core.parsing import too_large
from keel_actions.core.text import printable
from keel_actions.core.tree import SUBMODULE, SYMLINK, Tree
from keel_actions.seats.blobs import MAX_FILE_BYTES
from keel_actions.seats.owners import FILES, FOLDERS, RULINGS

_KINDS = {SYMLINK: "a symlink", SUBMODULE: "a submodule"}
# Keel reads these by their exact names, so Rules/ would be left unread.
_READ = {*FOLDERS, *FILES, *MANIFEST, RULINGS} - {"docs", "readme.md", "license"}
_STEPS_OUT = {"", ".", "..", ".git"}


def _refusal(path: str, message: str, fix: str) -> Finding:
    return PATH_REFUSED.finding(message, fix, path=printable(path))


def path_findings(tree: Tree) -> Iterator[Finding]:
    names = dict.fromkeys(tree.entries)
    for path, entry in tree.entries.items():
        if entry.mode in _KINDS:
            message = f"This is {_KINDS[entry.mode]}, so a ruling on it would not cover what it points to."
            yield _refusal(path, message, "Commit the files themselves.")
        if entry.size > MAX_FILE_BYTES:
            yield from too_large(printable(path), entry.size, MAX_FILE_BYTES).findings
        while (path := path.rpartition("/")[0]) and path not in names:
            names[path] = None
    spellings: dict[str, str] = {}
    for name in names:
        folded = name.lower() if name.isascii() else normalize("NFD", name).casefold()
        if (twin := spellings.setdefault(folded, name)) != name:
            message = f"This and {twin} differ only in case or accents' encoding: on a Mac they are one path."
            yield _refusal(name, message, "Rename one of the two with `git mv`.")
        elif folded != name and folded in _READ and folded not in names:
            yield _refusal(name, f"Keel reads only {folded}, in lower case.", "Rename it with `git mv`.")
        elif "\\" in name or folded.rpartition("/")[2] in _STEPS_OUT or printable(name) != name:
            message = "This name is not UTF-8, or holds a backslash, a control character or a step out."
            yield _refusal(name, message, "Rename it with `git mv`.")
