"""A write-once store in a folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from keel_actions.core.files import create_file


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


@dataclass(frozen=True)
class FolderStore:
    """Keel never replaces a file here. The machine's owner can, which `keel audit verify` then finds."""

    root: Path

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise ValueError(f"{key} is not a key")
        return self.root / key

    def put_once(self, key: str, data: bytes) -> bool:
        path = self._path(key)
        return not path.exists() and create_file(path, data)

    def get(self, key: str) -> bytes | None:
        try:
            return self._path(key).read_bytes()
        except FileNotFoundError:
            return None

    def keys(self, prefix: str) -> Iterator[str]:
        found = [
            Path(folder, name).relative_to(self.root).as_posix()
            for folder, _, names in os.walk(self._path(prefix), onerror=_raise_unless_absent)
            for name in names
            # Drafts, and what a file browser leaves behind.
            if not name.startswith(".")
        ]
        return iter(sorted(found))

    def locate(self, key: str) -> str:
        return str(self._path(key))

    def folders(self, prefix: str = "") -> Iterator[str]:
        _, names, _ = next(os.walk(self._path(prefix), onerror=_raise_unless_absent), ("", [], []))
        return iter(sorted(names))
