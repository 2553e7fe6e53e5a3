"""Close a proposed write, so that no permit can run it. Any seat's key can sign it."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from keel_actions.cli.options import Workspace, add_key, add_reason, add_target
from keel_actions.cli.proposals import open_desk, proposal_id
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.release.judged import Masker
from keel_actions.release.orders import order_signer
from keel_actions.writes import reports


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("proposal", type=proposal_id, metavar="ID")
    add_reason(parser)
    add_key(parser)
    parser.add_argument(
        "--unknown", action="store_true", help="close a write that was cut off, with a receipt of UNKNOWN"
    )
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    desk = open_desk(workspace)
    reason = Masker.of(workspace.platform, workspace.committed).text(args.message)
    sign = order_signer(desk.journal, desk.repository, args.key)
    if args.unknown:
        closed = reports.receipt_report(desk.close_unknown(args.proposal, reason, sign))
        report = replace(closed, findings=())
    else:
        report = reports.rejection_report(desk.reject(args.proposal, reason, sign))
    return replace(report, notes=desk.journal.notes)
