"""Pin the packages that requirements.txt names, with hashes, at versions that go with the harness's."""

from argparse import ArgumentParser, Namespace

from keel_actions.agent.requirements import REQUIREMENTS
from keel_actions.bundle.lock import project_dependencies, resolve, wishes_in, written
from keel_actions.cli.options import Workspace
from keel_actions.cli.terminal import Terminal
from keel_actions.core.files import replace_file
from keel_actions.core.parsing import decoded
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="one to add, such as 'tabulate>=0.9'")
    parser.add_argument("--upgrade", action="store_true", help="move to the newest versions that are allowed")


def run(args: Namespace, terminal: Terminal) -> Report:
    root = Workspace(args).repository.root
    file = root / REQUIREMENTS
    previous = decoded(REQUIREMENTS, file.read_bytes()) if file.exists() else ""
    named = [] if wishes_in(previous, ()) else project_dependencies(root / "pyproject.toml")
    wishes = wishes_in(previous, [*named, *args.packages])
    locked = resolve(wishes, "" if args.upgrade else previous)
    if wishes or "--hash" in previous:
        replace_file(file, written(previous, wishes, locked).encode())
    return Report(
        "keel lock",
        headline=f"{REQUIREMENTS} pins {counted(len(locked), 'package')} beyond the harness's",
        tables=[Table("Pinned", ("Package", "Version"), [(each.name, each.version) for each in locked])],
        data={"packages": {each.name: each.version for each in locked}},
    )
