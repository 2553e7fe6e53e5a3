"""Show what is live, each agent's recent history, and what its live calls say is going wrong."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from keel_actions.cli.options import Workspace, add_agent, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.insight.page import render
from keel_actions.insight.report import report_of
from keel_actions.insight.survey import survey


def add_arguments(parser: ArgumentParser) -> None:
    add_agent(parser, "all")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write one self-contained page")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    target = Workspace(args).target(args.agent)
    found = survey(target, args.agent)
    report = report_of(found)
    if not args.html:
        return report
    source = target.audit.locate("") if args.target == "aws" else "The local target"
    args.html.write_bytes(render(found, source, datetime.now(UTC)))
    return replace(report, notes=[f"Page: {args.html}"])
