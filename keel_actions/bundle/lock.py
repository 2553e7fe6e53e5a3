"""Resolves the team's packages under the harness's pins, and writes requirements.txt."""

import re
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Wish
from packaging.utils import canonicalize_name

from keel_actions.agent.codes import REQUIREMENT_UNLOCKED
from keel_actions.agent.requirements import REQUIREMENTS, Requirement, parse_requirements, statements
from keel_actions.bundle.codes import PACKAGES_UNAVAILABLE
from keel_actions.core.codes import FILE_SYNTAX
from keel_actions.core.files import shipped
from keel_actions.core.parsing import decoded
from keel_actions.core.programs import complaint, run_program
from keel_actions.core.text import shown

_HEADER = "# `keel lock NAME` adds a package. To drop one, delete its `wanted` line and run `keel lock`."
# The lock serves the platform's Python, and whichever one runs Keel on a laptop.
_OLDEST_PYTHON = "3.11"
_WANTED = re.compile(r"^# wanted: *(.+)$", re.MULTILINE)


def _wish(text: str, line: int | None = None) -> Wish:
    try:
        if (wish := Wish(text)).url is None and not wish.name.endswith((".whl", ".zip", ".gz")):
            return wish
    except InvalidRequirement:
        pass
    raise REQUIREMENT_UNLOCKED.error(
        f"{shown(text)} is not a package's name with optional versions.",
        "Remove it: options, URLs, paths and editable installs cannot be locked.",
        path=REQUIREMENTS if line else None,
        line=line,
    )


def wishes_in(text: str, added: Sequence[str]) -> list[Wish]:
    """What the team asked for, as against what those packages bring. A later wish replaces an earlier."""
    is_ours = text.startswith(_HEADER) or _WANTED.search(text)
    groups = [
        [_wish(found[1], text.count("\n", 0, found.start()) + 1) for found in _WANTED.finditer(text)],
        [_wish(each, line) for line, each, hashes in statements(text) if not (hashes and is_ours)],
        [_wish(each) for each in added],
    ]
    by_name: dict[str, list[Wish]] = {}
    for group in groups:
        by_name |= {canonicalize_name(wish.name): [] for wish in group}
        for wish in group:
            by_name[canonicalize_name(wish.name)].append(wish)
    return [wish for name in sorted(by_name) for wish in by_name[name]]


def project_dependencies(file: Path) -> list[str]:
    try:
        project = tomllib.loads(decoded(file.name, file.read_bytes())) if file.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise FILE_SYNTAX.error(f"This is not valid TOML: {error}.", "Correct it.", path=file.name) from error
    return [str(each) for each in project.get("project", {}).get("dependencies", ())]


def _refuse_overruled(wishes: Sequence[Wish], harness: Sequence[Requirement]) -> None:
    brought = {each.name: each.version for each in harness if not each.marker}
    for wish in wishes:
        version = brought.get(canonicalize_name(wish.name))
        if version and not wish.marker and version not in wish.specifier:
            raise PACKAGES_UNAVAILABLE.error(
                f"{wish} is wanted, and the harness brings {wish.name} {version}.",
                "Drop that pin, or widen it: a bundle holds one version of each package.",
            )


def _pin(requirement: Requirement) -> str:
    marker = f" ; {requirement.marker}" if requirement.marker else ""
    return f"{requirement.name}=={requirement.version}{marker}"


def resolve(wishes: Sequence[Wish], previous: str) -> list[Requirement]:
    """Wheels only, and away from the team's files: none of their code or installer settings is used."""
    from uv import find_uv_bin

    if not wishes:
        return []
    harness = parse_requirements((shipped("requirements") / "harness.txt").read_text(encoding="utf-8"))
    _refuse_overruled(wishes, harness)
    files = {
        "wanted.in": map(str, wishes),
        "harness.txt": map(_pin, harness),
        # uv keeps the versions that its output already has.
        "locked.txt": (str(_wish(each, line)) for line, each, hashes in statements(previous) if hashes),
    }
    command = [find_uv_bin(), "pip", "compile", "wanted.in", "-c", "harness.txt", "-o", "locked.txt"]
    command += ["--quiet", "--no-config", "--no-header", "--no-annotate", "--generate-hashes", "--universal"]
    command += ["--only-binary", ":all:", "--python", sys.executable, "--python-version", _OLDEST_PYTHON]
    with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
        for name, lines in files.items():
            Path(scratch, name).write_text("\n".join(lines), encoding="utf-8")
        done = run_program(command, cwd=Path(scratch), check=False)
        if done.returncode:
            raise PACKAGES_UNAVAILABLE.error(
                f"The packages could not be resolved: {complaint(done)}",
                "Check each name's spelling. Each needs a wheel, at a version that goes with the harness's"
                " own pins. To use a mirror of the package index, set UV_DEFAULT_INDEX.",
            )
        locked = parse_requirements(Path(scratch, "locked.txt").read_text(encoding="utf-8"))
    brought = {(each.name, each.marker) for each in harness}
    return [each for each in locked if brought.isdisjoint({(each.name, None), (each.name, each.marker)})]


def _lines(previous: str, wishes: Sequence[Wish], locked: Sequence[Requirement]) -> Iterator[str]:
    yield _HEADER
    for line in map(str.strip, previous.splitlines()):
        if line.startswith("#") and line != _HEADER and not _WANTED.match(line):
            yield line
    yield from (f"# wanted: {wish}" for wish in wishes)
    for each in locked:
        yield " \\\n".join([_pin(each), *(f"    --hash={digest}" for digest in each.hashes)])


def written(previous: str, wishes: Sequence[Wish], locked: Sequence[Requirement]) -> str:
    """The team's own comment lines are kept."""
    return "".join(f"{line}\n" for line in _lines(previous, wishes, locked))
