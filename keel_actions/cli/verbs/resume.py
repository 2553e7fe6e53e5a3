"""Lift a stop, on the security seat's signature. Run it in the agent's repository."""

from argparse import ArgumentParser, Namespace

from keel_actions.cli.options import Workspace, add_agent, add_key, add_reason, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.release.journal import Journal
from keel_actions.release.judged import Masker
from keel_actions.release.orders import order_signer
from keel_actions.release.stopping import resume_agent


def add_arguments(parser: ArgumentParser) -> None:
    add_agent(parser, "this repository's")
    add_reason(parser)
    add_key(parser)
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    journal = Journal(workspace.target(workspace.agent), workspace.agent)
    reason = Masker.of(workspace.platform).text(args.message)
    return resume_agent(journal, reason, order_signer(journal, workspace.repository, args.key))
