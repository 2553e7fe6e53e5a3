"""Make an agent repository from the template, committed on main. It overwrites nothing."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from keel_actions.cli.options import Workspace, add_platform
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.scaffold.create import create_repository
from keel_actions.scaffold.template import agent_name, example_files, personalised, template_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--name", help="the agent's name (default: the folder's)")
    parser.add_argument("--example", metavar="NAME", help="start from an example, such as rights-desk")
    add_platform(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    folder = args.folder.resolve()
    name = agent_name(args.name, folder)
    files = template_files() | (example_files(args.example) if args.example else {})
    create_repository(folder, personalised(files, name, Workspace(args).platform), f"Start {name}")
    return Report(
        "keel init",
        headline=f"made {name} in {args.folder}",
        next_step=f"cd {shlex.quote(str(args.folder))} && keel seat LOGIN --key FILE.pub --all",
        data={"name": name, "folder": str(folder)},
    )
