"""Make an agent repository from the template, committed on main, or adopt an existing one.

It overwrites nothing.
"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from keel_actions.cli.options import Workspace, add_platform
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.scaffold.create import create_repository
from keel_actions.scaffold.template import agent_name, personalised, starting_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", metavar="DIR", help="with --adopt, default: here")
    parser.add_argument("--name", help="the agent's name (default: the folder's)")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--example", metavar="NAME", help="start from rights-desk or another example")
    start.add_argument("--adopt", action="store_true", help="add what an existing agent's repository lacks")
    add_platform(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    folder = (args.folder or Path()).resolve()
    workspace = Workspace(args, folder)
    if args.adopt:
        from keel_actions.scaffold.adopt import adopt

        if not folder.is_dir() or workspace.repository.root != folder:
            raise USAGE.error(f"{folder} is not the top of a repository.", "Name the agent's repository.")
        return adopt(workspace.repository, agent_name(args.name, folder), workspace.platform)
    if args.folder is None:
        raise USAGE.error("The folder to make is missing.", "Name it: keel init DIR")
    name = agent_name(args.name, folder)
    files = personalised(starting_files(args.example), name, workspace.platform)
    create_repository(folder, files, f"Start {name}")
    return Report(
        "keel init",
        headline=f"made {name} in {args.folder}",
        next_step=f"cd {shlex.quote(str(args.folder))} && keel seat LOGIN --key FILE.pub --all",
        data={"name": name, "folder": str(folder)},
    )
