"""Builds a bundle: the same files and locks always give the same bytes."""

import io
import zipfile
from collections.abc import Iterator

from keel_actions.agent.files import FIXTURES, MANIFEST, SCRIPTS, THRESHOLDS, AgentFiles
from keel_actions.agent.requirements import read_requirements
from keel_actions.agent.spec import ENTRY_FILE, EXECUTOR_FILE, SPEC_FILE, TEAM_FOLDER, AgentSpec
from keel_actions.bundle.archive import SBOM_FILE, Bundle, add_file
from keel_actions.bundle.codes import BUNDLE_CONTENT, BUNDLE_SIZE
from keel_actions.bundle.machine import Machine
from keel_actions.bundle.packages import executor_packages, zipped_packages
from keel_actions.bundle.sbom import sbom
from keel_actions.core.files import PACKAGE
from keel_actions.core.progress import Progress, Silent
from keel_actions.core.text import printable
from keel_actions.core.tree import EXECUTABLE, FILE, Tree
from keel_actions.policy.platform import Platform

MAX_ZIPPED = 250_000_000
MAX_UNPACKED = 750_000_000

# The agent must not see how it is judged. The manifest and the rules reach it through keel.json.
_WITHHELD_FOLDERS = ("goldens/", "rulings/", "rules/", f"{FIXTURES}/", ".github/", ".keel/", "infra/")
_WITHHELD_FILES = {*MANIFEST, *THRESHOLDS, *SCRIPTS, "seats.keys", ".gitattributes", ".gitignore"}
_HARNESS_PACKAGES = ("core", "agent", "harness")
_ENTRY = """from pathlib import Path

from keel_actions.harness.{module} import main

main(Path(__file__).resolve().parent)
"""
_SILENT = Silent()


def spec_of(files: AgentFiles, platform: Platform) -> AgentSpec:
    spec = AgentSpec(
        manifest=files.required_manifest(),
        prompt=files.prompt,
        rules=(*platform.rules, *(placed.rule for placed in files.rules)),
        tools=tuple(files.tools.values()),
        answer_schema=files.answer_schema,
    )
    files.refuse_problems()
    return spec


def _harness_files() -> Iterator[tuple[str, bytes]]:
    sources = [source for package in _HARNESS_PACKAGES for source in (PACKAGE / package).rglob("*.py")]
    for source in sorted([PACKAGE / "__init__.py", *sources], key=lambda path: path.parts):
        yield source.relative_to(PACKAGE.parent).as_posix(), source.read_bytes()


def _team_paths(tree: Tree) -> list[str]:
    paths = [
        path
        for path in tree.entries
        if path not in _WITHHELD_FILES and not path.startswith(_WITHHELD_FOLDERS)
    ]
    for path in paths:
        if (
            tree.entries[path].mode not in (FILE, EXECUTABLE)
            or printable(path) != path
            or ".." in path.split("/")
        ):
            raise BUNDLE_CONTENT.error(
                "A bundle holds only ordinary files with printable names.",
                "Replace the link or submodule with its files, or rename the file.",
                path=path,
            )
    return paths


def _refuse_over(limit: int, size: int, state: str) -> None:
    if size > limit:
        raise BUNDLE_SIZE.error(
            f"The bundle has {size:,} bytes {state}, and AgentCore takes {limit:,}.",
            "Drop packages, or move large data to S3 and declare it under access.read.",
        )


def _add_harness(archive: zipfile.ZipFile, spec: AgentSpec, module: str) -> None:
    add_file(archive, SPEC_FILE, spec.model_dump_json(indent=1).encode())
    add_file(archive, ENTRY_FILE, _ENTRY.format(module=module).encode())
    for name, data in _harness_files():
        add_file(archive, name, data)


def _executor(spec: AgentSpec, tree: Tree, machine: Machine, progress: Progress) -> Bundle | None:
    """What runs with write access. Of the team's code it holds only the tool owner's."""
    paths = [tool.code_path for tool in spec.tools if tool.write and tool.code_path in tree.entries]
    if not paths:
        return None
    buffer = io.BytesIO(executor_packages(machine, progress))
    with zipfile.ZipFile(buffer, "a") as archive:
        _add_harness(archive, spec, "executor")
        for path, data in tree.read_all(paths).items():
            add_file(archive, f"{TEAM_FOLDER}/{path}", data)
    return Bundle(buffer.getvalue())


def build_bundle(
    files: AgentFiles, platform: Platform, machine: Machine, progress: Progress = _SILENT
) -> Bundle:
    spec, tree = spec_of(files, platform), files.tree
    team = _team_paths(tree)
    team_size = sum(tree.entries[path].size for path in team)
    _refuse_over(MAX_UNPACKED, team_size, "unpacked")
    buffer = io.BytesIO(zipped_packages(read_requirements(tree), machine, progress))
    with zipfile.ZipFile(buffer, "a") as archive:
        add_file(archive, SBOM_FILE, sbom(spec.manifest, archive.namelist()))
        if executor := _executor(spec, tree, machine, progress):
            add_file(archive, EXECUTOR_FILE, executor.data)
            spec = spec.model_copy(update={"executor": executor.digest})
        _add_harness(archive, spec, "main")
        _refuse_over(
            MAX_UNPACKED, team_size + sum(entry.file_size for entry in archive.infolist()), "unpacked"
        )
        for path, data in tree.read_all(team).items():
            machine.refuse_foreign_binary(path, data)
            add_file(archive, f"{TEAM_FOLDER}/{path}", data, executable=tree.entries[path].mode == EXECUTABLE)
    bundle = Bundle(buffer.getvalue())
    _refuse_over(MAX_ZIPPED, len(bundle.data), "zipped")
    return bundle
