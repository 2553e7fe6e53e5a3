"""The bundle's packages: hash-locked wheels, zipped once and reused until a lock changes."""

import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from keel_actions import __version__
from keel_actions.agent.requirements import Requirement
from keel_actions.agent.tools import EXECUTOR_PACKAGES
from keel_actions.bundle.archive import add_file, is_own
from keel_actions.bundle.codes import BUNDLE_CONTENT, PACKAGES_UNAVAILABLE
from keel_actions.bundle.machine import Machine
from keel_actions.core.digests import digest_of_json
from keel_actions.core.files import cached_folder, shipped
from keel_actions.core.programs import complaint, run_program
from keel_actions.core.progress import Progress

_ZIP = "packages.zip"
# What the installer writes about this machine or this run.
_INSTALL_RECORDS = {"RECORD", "REQUESTED", "INSTALLER", "direct_url.json", "uv_cache.json"}


def _locked(requirement: Requirement) -> str:
    marker = f" ; {requirement.marker}" if requirement.marker else ""
    hashes = "".join(f" --hash={digest}" for digest in requirement.hashes)
    return f"{requirement.name}=={requirement.version}{marker}{hashes}\n"


def _install(lock: str, machine: Machine, scratch: Path) -> Path:
    """Wheels only, and away from the team's files: none of their code or installer settings is used."""
    from uv import find_uv_bin

    (scratch / "lock.txt").write_text(lock, encoding="utf-8")
    command = [find_uv_bin(), "pip", "install", "--quiet", "--no-config", "--python", sys.executable]
    command += ["--python-version", machine.python, "--python-platform", machine.uv_platform]
    command += [
        "--require-hashes",
        "--no-deps",
        "--only-binary",
        ":all:",
        "--target",
        "site",
        "-r",
        "lock.txt",
    ]
    done = run_program(command, cwd=scratch, check=False)
    if done.returncode:
        raise PACKAGES_UNAVAILABLE.error(
            f"The packages could not be installed for Python {machine.python} on {machine.architecture}:"
            f" {complaint(done)}",
            "Each needs a wheel for that machine, at a version that the harness allows: run keel lock."
            " To use a mirror of the package index, set UV_DEFAULT_INDEX.",
        )
    return scratch / "site"


def _package_files(site: Path) -> Iterator[str]:
    for folder, _, files in os.walk(site):
        parts = Path(folder).relative_to(site).parts
        if parts[:1] == ("bin",) or "__pycache__" in parts:
            continue
        skipped = _INSTALL_RECORDS if folder.endswith(".dist-info") else set() if parts else {".lock"}
        yield from ("/".join((*parts, name)) for name in files if name not in skipped)


def _zip_packages(lock: str, machine: Machine, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch, zipfile.ZipFile(folder / _ZIP, "w") as archive:
        site = _install(lock, machine, Path(scratch))
        for name in sorted(_package_files(site)):
            if is_own(name):
                raise BUNDLE_CONTENT.error(
                    f"A package would install {name}, a name that Keel's own files have.",
                    "Remove that package.",
                    path="requirements.txt",
                )
            data = (site / name).read_bytes()
            machine.refuse_foreign_binary(name, data)
            add_file(archive, name, data, executable=bool((site / name).stat().st_mode & 0o100))


def _harness_lock() -> str:
    return (shipped("requirements") / "harness.txt").read_text(encoding="utf-8")


def zipped_packages(requirements: Sequence[Requirement], machine: Machine, progress: Progress) -> bytes:
    lock = _harness_lock() + "".join(map(_locked, requirements))

    def fill(folder: Path) -> None:
        progress.step("installing the bundle's packages, once for this lock")
        _zip_packages(lock, machine, folder)

    key = digest_of_json([__version__, machine.model_dump(), lock])
    return (cached_folder("packages", key, fill) / _ZIP).read_bytes()


def executor_packages(machine: Machine, progress: Progress) -> bytes:
    """From an install with none of the team's packages, any of which could overwrite or shadow a module."""

    def fill(folder: Path) -> None:
        harness = zipfile.ZipFile(io.BytesIO(zipped_packages((), machine, progress)))
        with zipfile.ZipFile(folder / _ZIP, "w") as archive:
            for name in harness.namelist():
                if name.partition("/")[0] in EXECUTOR_PACKAGES:
                    add_file(archive, name, harness.read(name))

    key = digest_of_json([__version__, machine.model_dump(), _harness_lock(), EXECUTOR_PACKAGES])
    return (cached_folder("packages", key, fill) / _ZIP).read_bytes()
