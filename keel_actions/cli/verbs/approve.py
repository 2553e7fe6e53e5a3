"""List proposed writes. With an id, show one and its target's state; with -m too, permit it and run it."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from datetime import timedelta

from keel_actions.cli.options import Workspace, add_key, add_reason, add_target, positive
from keel_actions.cli.proposals import open_desk, proposal_id
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.release.orders import order_signer
from keel_actions.writes import reports

_MINUTES, _MAX_MINUTES = 15, 24 * 60


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("proposal", nargs="?", type=proposal_id, metavar="ID", help="default: list them")
    add_reason(parser, required=False)
    add_key(parser)
    parser.add_argument(
        "--expires", type=positive, metavar="MINUTES", help=f"the permit's life (default: {_MINUTES})"
    )
    parser.add_argument("--sign-only", action="store_true", help="store the permit, and run nothing")
    parser.add_argument("--run", dest="run_stored", action="store_true", help="run a stored permit")
    add_target(parser)


def _refuse_wrong_usage(args: Namespace) -> None:
    signing = args.message or args.key or args.expires or args.sign_only
    if (signing or args.run_stored) and not args.proposal:
        raise USAGE.error("No proposal was named.", "List them with keel approve, and give one's id.")
    if signing and args.run_stored:
        raise USAGE.error("--run signs nothing.", "Give --run alone, or leave it out to sign and run.")
    if signing and not args.message:
        raise USAGE.error("A permit needs a reason.", "Add -m TEXT.")
    if (args.expires or 0) > _MAX_MINUTES:
        raise USAGE.error("A permit lasts a day at most.", f"Give --expires {_MAX_MINUTES} or less.")


def run(args: Namespace, terminal: Terminal) -> Report:
    _refuse_wrong_usage(args)
    desk = open_desk(Workspace(args))
    if not (args.message or args.run_stored):
        return reports.show(desk, args.proposal) if args.proposal else reports.listing(desk)
    examined = desk.examine(args.proposal)
    terminal.say(reports.examined_text(examined))
    if args.message:
        sign = order_signer(desk.journal, desk.repository, args.key)
        signed = desk.permit(examined, args.message, timedelta(minutes=args.expires or _MINUTES), sign)
        if args.sign_only:
            return reports.permit_report(signed)
    return replace(reports.receipt_report(*desk.run(examined)), notes=desk.journal.notes)
