"""The bundle as a zip: packages first, then Keel's and the team's own files."""

import io
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from keel_actions.agent.spec import ENTRY_FILE, EXECUTOR_FILE, SPEC_FILE, TEAM_FOLDER, AgentSpec
from keel_actions.core.digests import digest_of
from keel_actions.core.files import cached_folder

SBOM_FILE = "keel-sbom.cdx.json"
OWN_NAMES = frozenset({ENTRY_FILE, EXECUTOR_FILE, SPEC_FILE, SBOM_FILE, TEAM_FOLDER, "keel_actions"})

_UNIX, _REGULAR_FILE = 3, 0o100000


def is_own(name: str) -> bool:
    return name.partition("/")[0] in OWN_NAMES


def add_file(archive: zipfile.ZipFile, name: str, data: bytes, *, executable: bool = False) -> None:
    """With a fixed time, mode and system, so that equal files give equal bytes."""
    entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    entry.create_system = _UNIX
    entry.external_attr = (_REGULAR_FILE | (0o755 if executable else 0o644)) << 16
    method = zipfile.ZIP_STORED if name == EXECUTOR_FILE else zipfile.ZIP_DEFLATED
    archive.writestr(entry, data, method, compresslevel=1)


@dataclass(frozen=True)
class Bundle:
    """Held in memory, so that the bytes that were verified are the bytes that are deployed."""

    data: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return digest_of(self.data)

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self.data))

    @cached_property
    def spec(self) -> AgentSpec:
        return AgentSpec.model_validate_json(self.archive.read(SPEC_FILE))

    @cached_property
    def executor(self) -> "Bundle | None":
        return Bundle(self.archive.read(EXECUTOR_FILE)) if self.spec.executor else None


@dataclass(frozen=True)
class Unpacked:
    root: Path
    # Shared by every bundle with the same packages. On AgentCore they lie in the root.
    packages: Path
    spec: AgentSpec
    digest: str


def _extract(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo], folder: Path) -> None:
    for entry in entries:
        Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16 & 0o755)
    # The box may run as another user, whatever the umask.
    for inner, _, _ in os.walk(folder):
        Path(inner).chmod(0o755)


@contextmanager
def unpacked(bundle: Bundle) -> Iterator[Unpacked]:
    entries = bundle.archive.infolist()
    own = [entry for entry in entries if is_own(entry.filename)]
    packages = cached_folder(
        "unpacked",
        digest_of(memoryview(bundle.data)[: own[0].header_offset]),
        lambda folder: _extract(bundle.archive, entries[: entries.index(own[0])], folder),
    )
    with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
        root = Path(scratch)
        _extract(bundle.archive, [entry for entry in own if entry.filename != EXECUTOR_FILE], root)
        yield Unpacked(root, packages, bundle.spec, bundle.digest)
