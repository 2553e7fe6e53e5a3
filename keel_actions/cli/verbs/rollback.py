"""Return to an earlier GREEN release, and withdraw the bundle that is live. Any seat's key can sign it."""

from argparse import ArgumentParser, Namespace

from keel_actions.cli.options import Workspace, add_environment, add_key, add_reason, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.release.journal import Journal
from keel_actions.release.judged import Masker
from keel_actions.release.orders import order_signer
from keel_actions.release.rollback import roll_back


def add_arguments(parser: ArgumentParser) -> None:
    add_reason(parser)
    parser.add_argument("--to", metavar="REF", help="the commit to return to (default: the release before)")
    add_key(parser)
    add_environment(parser, "the last one in the manifest, and each other that runs the same bundle")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    journal = Journal(workspace.target(workspace.agent), workspace.agent)
    return roll_back(
        journal,
        workspace.environment,
        workspace.repository.commit(args.to) if args.to else None,
        Masker.of(workspace.platform).text(args.message),
        order_signer(journal, workspace.repository, args.key),
        only=bool(args.environment),
    )
