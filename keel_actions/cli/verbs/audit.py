"""Verify the evidence, show it, or export it to be verified offline."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from keel_actions.cli.options import Workspace, add_agent, add_target, positive
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report, Table
from keel_actions.evidence.audit import Evidence, verify_all
from keel_actions.evidence.chain import Chain
from keel_actions.evidence.describe import described
from keel_actions.release.exports import evidence_in_export, evidence_on, export
from keel_actions.release.live import refuse_unknown


def _digest(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest := text.strip().lower().removeprefix("sha256:")):
        raise ArgumentTypeError(f"{text} is not a whole digest, which has 64 hex digits")
    return digest


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("verify", "show", "export"))
    add_agent(parser, "all in the store", "--agent")
    parser.add_argument(
        "--export", type=Path, metavar="DIR", help="the export to write, or to read in place of the store"
    )
    parser.add_argument(
        "--head-digest",
        action="append",
        default=[],
        type=_digest,
        metavar="DIGEST",
        help="verify: an envelope that the chain must reach",
    )
    parser.add_argument("--envelope", type=positive, metavar="N", help="show: this envelope, whole")
    add_target(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    if args.export and args.action != "export":
        found = evidence_in_export(args.export, args.agent, workspace.platform)
    else:
        found = evidence_on(workspace.target, args.agent)
    if args.action == "verify":
        return verify_all(found, args.head_digest)
    if args.agent:
        refuse_unknown(found[0].chain.store, args.agent)
    if args.action == "export":
        if not args.export:
            raise USAGE.error("No folder was named for the export.", "Add --export DIR.")
        return export(found, args.export)
    return (
        _whole(found, args.envelope)
        if args.envelope
        else Report("Audit", tables=[_listing(each.chain) for each in found])
    )


def _listing(chain: Chain) -> Table:
    rows, link = [], None
    while link := chain.next_link(link):
        envelope = link.envelope
        rows.append(
            [
                str(envelope.sequence),
                f"{envelope.at:%Y-%m-%d %H:%M}",
                envelope.event.kind,
                described(envelope.event),
            ]
        )
    return Table(chain.agent, ["Envelope", "UTC", "Kind", "What"], rows[::-1])


def _whole(found: list[Evidence], sequence: int) -> Report:
    if len(found) > 1:
        raise USAGE.error("The store has several agents.", "Name one with --agent.")
    link = found[0].chain.find(sequence)
    if link is None:
        raise USAGE.error(f"There is no envelope {sequence}.", "List them: keel audit show")
    envelope = link.envelope.model_dump(mode="json")
    text = json.dumps(envelope, indent=2, ensure_ascii=False)
    return Report(
        "Audit", headline=f"envelope {sequence} is {link.digest}", text=text, data={"envelope": envelope}
    )
