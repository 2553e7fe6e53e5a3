"""Refuse new calls and cut off running ones, in every environment. It needs no key and no audit store."""

import getpass
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime

from keel_actions.cli.options import Workspace, add_agent, add_reason, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.release.judged import Masker
from keel_actions.release.stopping import stop_agents


def add_arguments(parser: ArgumentParser) -> None:
    add_agent(parser, "this repository's")
    parser.add_argument("--all", action="store_true", help="every agent in the registry")
    add_reason(parser, default="no reason given")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    if args.all and args.agent:
        raise USAGE.error("Both an agent and --all were given.", "Give one of the two.")
    workspace = Workspace(args)
    agents = [row.agent for row in workspace.target(None).registry.rows()] if args.all else [workspace.agent]
    targets = {agent: workspace.target(agent) for agent in dict.fromkeys(agents)}
    who = next((target.origin.get("actor") for target in targets.values()), None) or getpass.getuser()
    note = (
        f"{who} at {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}: {Masker.of(workspace.platform).text(args.message)}"
    )
    return stop_agents(targets, list(workspace.platform.environments), note)
