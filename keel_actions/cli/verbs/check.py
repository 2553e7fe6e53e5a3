"""Run the platform check: the change's rulings, and the agent's files. It runs none of the agent's code."""

from argparse import ArgumentParser, Namespace

from keel_actions.check.change import check_change
from keel_actions.check.sides import find_sides
from keel_actions.cli.holders import github_vouch
from keel_actions.cli.options import Workspace, add_base, add_head, add_platform, today
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    add_base(parser)
    add_head(parser)
    add_platform(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    platform = workspace.platform
    base, head, _ = find_sides(workspace.repository, args.base, workspace.head, platform)
    return check_change(base, head, platform, today=today(), shipped=False, vouch=github_vouch()).report
