"""Show, then sign, what this change needs from the seats that your key holds. Writes under rulings/."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from keel_actions.check.checked import loosenings_table
from keel_actions.check.ruling import Plan, carry_out, plan
from keel_actions.check.sides import Sides, find_sides
from keel_actions.cli.options import Workspace, add_base, add_head, add_key, add_platform, add_reason, today
from keel_actions.cli.terminal import Terminal
from keel_actions.cli.verbs.seat import add_seats
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed
from keel_actions.seats.change import NOTHING
from keel_actions.seats.keyfiles import keep_out_of_git
from keel_actions.seats.ssh import SigningKey
from keel_actions.seats.wording import holders, what_happened


def add_arguments(parser: ArgumentParser) -> None:
    add_reason(parser)
    add_seats(parser, "sign for this seat only; may be repeated (default: every seat that the key holds)")
    add_key(parser)
    add_base(parser)
    parser.add_argument("--first", action="store_true", help="in place of --base: rule as the first change")
    add_head(parser)
    add_platform(parser)


def _show(planned: Plan, terminal: Terminal) -> None:
    rows = dict.fromkeys(
        (ruling.heading.seat.value, str(item), what_happened(digests))
        for ruling in (*planned.rulings, *planned.stepwise)
        for item, digests in ruling.covers.items()
    )
    terminal.table(Table("You are signing", ("As", "Item", "How"), [*rows]))
    # However many there are: nobody should sign a loosening that they were not shown.
    Terminal(terminal.out, terminal.err, verbose=True).table(loosenings_table(planned.loosenings))


def _notes(planned: Plan) -> Iterator[str]:
    if lost := planned.judgement.ledger.lost:
        yield f"Put back {listed(lost)}: earlier rulings always stay."
    if planned.stepwise:
        yield "Also signed the step from this branch's last ruled commit, in case it lands commit by commit."
    yield from planned.judgement.cautions
    if awaited := planned.judgement.awaited:
        yield f"The change still awaits a ruling. These can give one: {holders(awaited, 'and')}."


def run(args: Namespace, terminal: Terminal) -> Report:
    if args.first and args.base:
        raise USAGE.error("--first starts from nothing, so it takes no --base.", "Use one of the two.")
    workspace = Workspace(args)
    repository, platform = workspace.repository, workspace.platform
    key = SigningKey.named(args.key, repository)
    notes = keep_out_of_git(repository, key.source) if isinstance(key.source, Path) else []
    if args.first:
        sides = Sides(NOTHING, workspace.head, None)
    else:
        sides = find_sides(repository, args.base, workspace.head, platform)
    planned = plan(repository, sides, platform, key, seats=args.seat, reason=args.message, today=today())
    _show(planned, terminal)
    carry_out(planned, repository, key)
    written = [ruling.path for ruling in (*planned.rulings, *planned.stepwise)]
    seats = listed(dict.fromkeys(ruling.heading.seat for ruling in (*planned.rulings, *planned.stepwise)))
    return Report(
        "keel rule",
        headline=f"signed {counted(len(written), 'ruling')}, as {seats}"
        if written
        else "nothing for you to sign",
        notes=[*notes, *_notes(planned)],
        next_step="git add --all, and commit" if written or planned.judgement.ledger.lost else "",
        data={"rulings": written, "awaited": planned.judgement.awaited},
    )
