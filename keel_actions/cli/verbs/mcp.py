"""Serve read-only tools and review prompts to an assistant, by MCP on standard input and output."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from keel_actions.cli.options import Workspace, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.insight.answers import Answers
from keel_actions.insight.server import server_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, metavar="FOLDER", help="the agent's repository (default: here)")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    try:
        server_of(Answers(lambda: Workspace(args, args.dir))).run("stdio")
    finally:
        # Standard output is the protocol's, so the closing report goes elsewhere.
        sys.stdout = terminal.out = sys.stderr
    return Report("keel mcp", headline="the client has gone")
