"""Serve the agents of fleet/ as the platform's GitHub App, from the platform's repository.

sweep posts the checks and reports drift; onboard makes repositories, rulesets and stacks; upgrade opens pull
requests; release publishes vX.Y.Z and moves vX; rule signs what a release loosens; app prints a link that
registers the App.
"""

from argparse import ArgumentParser, Namespace

from keel_actions.cli.fleet import Headquarters
from keel_actions.cli.maintainer import add_accounts
from keel_actions.cli.options import add_key, add_reason
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report

_ROUND = {"agent", "dry_run", "profile", "platform"}
_OPTIONS = {
    "sweep": {*_ROUND, "afresh"},
    "onboard": _ROUND,
    "upgrade": _ROUND,
    "release": {"dry_run", "accept_breaks"},
    "rule": {"message", "key", "dry_run"},
    "app": {"platform"},
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", choices=list(_OPTIONS))
    add("--agent", action="append", default=[], metavar="NAME", help="only this agent; may be repeated")
    add("--dry-run", action="store_true", help="say what would change, and change nothing")
    add("--afresh", action="store_true", help="sweep: judge again what has not changed since the last sweep")
    add("--accept-breaks", action="store_true", help="release: go on although agents would break")
    add_reason(parser, "optional")
    parser.set_defaults(message=None)
    add_key(parser)
    add_accounts(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    given = {name for names in _OPTIONS.values() for name in names if getattr(args, name)}
    if stray := given - _OPTIONS[args.task]:
        raise USAGE.error(f"{args.task} takes no --{min(stray).replace('_', '-')}.", "See: keel fleet --help")
    if args.task == "rule" and not args.message:
        raise USAGE.error("A ruling needs a reason.", 'Add: -m "why this is right"')
    report: Report = getattr(Headquarters(args, terminal), args.task)()
    return report
