"""Give seats to a login, and add its SSH key to seats.keys. The manifest keeps its comments and layout."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from keel_actions.cli.options import Workspace
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.core.seat import Seat, login_spelling, seat_spelling
from keel_actions.core.text import listed
from keel_actions.seats.keyfiles import keep_out_of_git, read_public_key
from keel_actions.seats.keys import is_login
from keel_actions.seats.seating import give_seats


def _seat(text: str) -> Seat:
    if seat_spelling(text) not in list(Seat):
        raise ArgumentTypeError(f"{text} is not a seat: use {listed(Seat, 'or')}")
    return Seat(seat_spelling(text))


def _login(text: str) -> str:
    if not is_login(login := login_spelling(text)):
        raise ArgumentTypeError(f"{text} is not a GitHub login")
    return str(login)


def add_seats(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--seat", type=_seat, action="append", default=[], metavar="SEAT", help=purpose)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("login", type=_login, metavar="LOGIN", help="the holder's GitHub login")
    parser.add_argument("--key", type=Path, required=True, metavar="FILE.pub", help="their SSH public key")
    add_seats(parser, f"one of {', '.join(Seat)}; may be repeated")
    parser.add_argument("--all", action="store_true", help="every seat")
    parser.add_argument(
        "--replace",
        action="store_true",
        help="in place of the seats' present holders and the login's other keys, not beside them",
    )


def run(args: Namespace, terminal: Terminal) -> Report:
    if bool(args.seat) == args.all:
        raise USAGE.error("Say which seats to give.", "Use either --seat SEAT, once for each, or --all.")
    seats = [seat for seat in Seat if args.all or seat in args.seat]
    repository = Workspace(args).repository
    key = read_public_key(args.key)
    notes = keep_out_of_git(repository, args.key)
    roster = give_seats(repository.root, args.login, key, seats, replace=args.replace)
    if others := [login for login in roster.logins_of(key.fingerprint) if login != args.login]:
        notes.append(f"{listed(others)} has this key too, and logins that share a key count as one person.")
    empty = [seat for seat in Seat if not roster.of(seat)]
    return Report(
        "keel seat",
        headline=f"{args.login} holds {'every seat' if args.all else listed(seats)}",
        notes=notes,
        next_step=f"fill {listed(empty)}" if empty else 'keel rule -m "why this is right"',
    )
