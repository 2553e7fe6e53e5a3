"""A set of files at one moment: a commit, a working tree, a folder."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keel_actions.core.digests import digest_of

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    mode: str
    # Names the content: equal entries are equal files.
    oid: str
    size: int


@dataclass(frozen=True)
class Tree:
    entries: Mapping[str, Entry]
    # The contents for some oids, in order. Each call may cost a process, so ask for many at once.
    fetch: Callable[[Sequence[str]], Sequence[bytes]]
    # Git's id of the tree, and of the commit if it is one.
    oid: str | None = None
    commit: str | None = None

    def read_all(self, paths: Iterable[str]) -> dict[str, bytes]:
        files = [path for path in paths if self.entries[path].mode != SUBMODULE]
        return dict(zip(files, self.fetch([self.entries[path].oid for path in files]), strict=True))

    def read(self, path: str) -> bytes | None:
        return self.read_all([path]).get(path) if path in self.entries else None

    def under(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        return [path for path in self.entries if path.startswith(prefix)]

    def changed_from(self, other: "Tree") -> list[str]:
        return sorted({path for path, _ in self.entries.items() ^ other.entries.items()})


def tree_of(files: Mapping[str, bytes]) -> Tree:
    entries = {path: Entry(FILE, digest_of(data), len(data)) for path, data in sorted(files.items())}
    contents = {entry.oid: files[path] for path, entry in entries.items()}
    return Tree(entries, lambda oids: [contents[oid] for oid in oids])


def folder_tree(root: Path, names: Iterable[str]) -> Tree:
    """The named files and folders of a folder that need not be a repository. An oid here is a path."""
    entries: dict[str, Entry] = {}

    def add(path: str, name: str) -> None:
        # pathlib would double the time that this takes for each golden.
        facts = os.stat(path)  # noqa: PTH116
        if stat.S_ISDIR(facts.st_mode):
            for child in sorted(os.listdir(path)):  # noqa: PTH208
                add(f"{path}/{child}", f"{name}/{child}")
        else:
            entries[name] = Entry(FILE, path, facts.st_size)

    def read(path: str) -> bytes:
        with io.FileIO(path) as file:
            return file.readall()

    for name in names:
        if (root / name).exists():
            add(str(root / name), name)
    return Tree(entries, lambda oids: list(map(read, oids)))
