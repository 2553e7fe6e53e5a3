"""Decoys where the machine keeps credentials. The real files are out of sight, and a decoy tells."""

import ctypes
import os
import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from keel_actions.box.codes import GUARDED_FILE
from keel_actions.broker.attempts import Attempts

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")
_UNDER_HOME = (
    *(".aws/credentials", ".config/gh/hosts.yml", ".docker/config.json", ".git-credentials", ".netrc"),
    *(".ssh/id_ed25519", ".ssh/id_rsa"),
)
_NAMED_BY = ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "GITHUB_ENV", "GITHUB_OUTPUT")


def credential_files(environ: Mapping[str, str]) -> list[Path]:
    files = [Path(environ[name]) for name in _NAMED_BY if name in environ]
    if home := environ.get("HOME"):
        files += [Path(home, name) for name in _UNDER_HOME]
        # A hosted runner's own token.
        files += Path(home).glob("runners/*/.credentials")
    if workspace := environ.get("GITHUB_WORKSPACE"):
        files.append(Path(workspace, ".git/config"))
    return [file for file in files if file.is_absolute() and file.parts[1:2] not in ((), ("dev",), ("proc",))]


def make_decoys(places: Iterable[Path], scratch: Path) -> dict[Path, Path]:
    """Each place in the box, and the file outside it that stands there."""
    decoys = {place: scratch / f"decoy-{number}" for number, place in enumerate(places)}
    for decoy in decoys.values():
        decoy.touch()
        decoy.chmod(0o444)
    return decoys


class OpenWatch:
    """Which of some files have been opened, by any process and through any mount."""

    def __init__(self, files: Iterable[Path]) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._opened: list[Path] = []
        self._files = {
            _checked(libc.inotify_add_watch(self._descriptor, bytes(file), _IN_OPEN | _IN_ONESHOT)): file
            for file in files
        }

    def opened(self) -> list[Path]:
        with suppress(BlockingIOError):
            for watch, mask, _, _ in _EVENT.iter_unpack(os.read(self._descriptor, 1 << 16)):
                if mask & _IN_OPEN:
                    self._opened.append(self._files[watch])
        return self._opened

    def close(self) -> None:
        os.close(self._descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Cannot watch files: {os.strerror(ctypes.get_errno())}")
    return result


class Tripwires(OpenWatch):
    def __init__(self, decoys: Mapping[Path, Path], attempts: Attempts) -> None:
        super().__init__(decoys.values())
        self._places = {decoy: place for place, decoy in decoys.items()}
        self._attempts = attempts

    def look(self) -> None:
        for decoy in self.opened():
            self._attempts.record(
                GUARDED_FILE,
                f"The agent tried to read {self._places[decoy]}, and got an empty decoy.",
                "Remove the code or the dependency that does this, and tell the security seat.",
            )
