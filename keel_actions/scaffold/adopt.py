"""Brings an existing repository under Keel. It adds files, and changes and commits nothing."""

import json
from collections.abc import Iterator

from keel_actions.agent.files import MANIFEST, SCRIPTS, AgentFiles
from keel_actions.agent.golden import Kind
from keel_actions.agent.requirements import read_requirements
from keel_actions.core.files import create_file
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.scaffold.entrypoints import likely_entrypoints
from keel_actions.scaffold.template import Files, adoption_files, personalised

_WORKFLOW = ".github/workflows/keel.yml"
_UNKNOWN = "your_module:your_function"


def adopt(repository: Repository, name: str, platform: Platform) -> Report:
    candidates = likely_entrypoints(repository.working_tree())
    files = personalised(adoption_files(candidates[0] if len(candidates) == 1 else _UNKNOWN), name, platform)
    if (branch := _default_branch(repository)) != "main":
        files[_WORKFLOW] = files[_WORKFLOW].replace(b"[main]", json.dumps([branch]).encode())
    added = [
        path
        for path, data in files.items()
        if not (repository.root / path.replace(".yaml", ".yml")).exists()
        and create_file(repository.root / path, data, mode=0o644)
    ]
    present = AgentFiles(repository.working_tree())
    steps = [
        *_repairs(present, added),
        *_entrypoint_steps(present, candidates, fresh=MANIFEST[0] in added),
        *_first_steps(present, files),
    ]
    return Report(
        "keel init",
        headline=f"added {counted(len(added), 'file')}, and changed none",
        tables=[
            Table("Added", ["File"], [[path] for path in added]),
            Table("Left to do", ["", "Step"], [[f"{at}.", step] for at, step in enumerate(steps, 1)]),
        ],
        data={"added": added, "left_to_do": steps},
    )


def _default_branch(repository: Repository) -> str:
    try:
        ref = repository.text("rev-parse", "--symbolic-full-name", repository.default_branch())
    except KeelError:
        return repository.text("branch", "--show-current") or "main"
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")


def _repairs(present: AgentFiles, added: list[str]) -> Iterator[str]:
    """What was there already, and does not suit Keel as it is."""
    for problem in present.read_everything():
        yield f"{problem.place}: {problem.message} {problem.fix}"
    if b"/agent.yml@" not in (present.tree.read(_WORKFLOW) or b""):
        yield f"{_WORKFLOW} does not call Keel. Rename it, and run this again."
    if ignored := [path for path in added if path not in present.tree.entries]:
        yield f"Git ignores {listed(ignored)}. Allow them in .gitignore."
    if "requirements.txt" in added:
        yield "Name the agent's packages in requirements.txt or pyproject.toml, and pin them: keel lock"
    else:
        try:
            read_requirements(present.tree)
        except KeelError:
            yield "Pin requirements.txt with hashes: keel lock"


def _entrypoint_steps(present: AgentFiles, candidates: list[str], *, fresh: bool) -> Iterator[str]:
    if present.manifest and present.manifest.entrypoint == _UNKNOWN:
        hint = f", perhaps {listed(candidates, 'or')}" if candidates else ""
        yield f"In manifest.yaml, set entrypoint to the function that takes a question{hint}."
    elif fresh:
        yield f"In manifest.yaml, check that {candidates[0]} is the function that takes a question."
    if fresh:
        yield "In manifest.yaml, choose the model, and declare env, secrets and access.read."


def _first_steps(present: AgentFiles, files: Files) -> Iterator[str]:
    if not (present.manifest and all(present.manifest.seats.values())):
        yield "Fill the seats: keel seat LOGIN --key FILE.pub --all"
    if not {Kind.ORDINARY, Kind.TRAP} <= {golden.kind for golden in present.active_goldens.values()}:
        yield "Write an ordinary golden and a trap; goldens/README.md shows how."
    if present.script == files[SCRIPTS[0]]:
        yield f"Give {SCRIPTS[0]} a line for each golden, or add --backend bedrock to the next two."
    yield "Capture the agent's declared reads: keel record"
    yield "Ask the goldens: keel eval"
    yield 'Sign the change, then commit it and open a pull request: keel rule -m "Adopt Keel"'
