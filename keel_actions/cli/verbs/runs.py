"""List an agent's live calls, newest first."""

from argparse import ArgumentParser, Namespace

from keel_actions.box.runs import list_runs
from keel_actions.cli.options import Workspace, add_agent, add_target, positive
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.core.text import listed
from keel_actions.release.live import refuse_unknown


def add_arguments(parser: ArgumentParser) -> None:
    add_agent(parser, "this repository's")
    parser.add_argument("--environment", metavar="NAME", help="default: all")
    parser.add_argument("--last", type=positive, default=20, metavar="N", help="how many (default: 20)")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    agent = workspace.agent
    if args.environment not in (None, *(known := workspace.platform.environments)):
        raise USAGE.error(
            f"The platform has no environment {args.environment}.", f"Use {listed(known, 'or')}."
        )
    audit = workspace.target(agent).audit
    refuse_unknown(audit, agent)
    return list_runs(audit, agent, args.environment, args.last)
