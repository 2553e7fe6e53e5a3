"""Ask the goldens and judge the answers: of this repository's agent in a box, or of any agent at --url."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from keel_actions.cli.asking import BOX_OPTIONS, Subject, add_url, refuse_options
from keel_actions.cli.options import add_backend, add_head, add_target, positive
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.files import replace_file
from keel_actions.core.report import Report
from keel_actions.evals.run import CONCURRENCY, Evaluated, Shard, evaluate


def _shard(text: str) -> Shard:
    parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ArgumentTypeError(f"{text} is not I/N with I from 1 to N, like 2/4")
    return Shard(int(parts[1]), int(parts[2]))


def add_arguments(parser: ArgumentParser) -> None:
    add_url(parser)
    add = parser.add_argument
    add("--concurrency", type=positive, metavar="N", help=f"questions at once (default: {CONCURRENCY})")
    add("--junit", type=Path, metavar="FILE", help="also write the result as JUnit XML")
    add("--out", type=Path, metavar="FILE", help="also write the result, with a row for each golden, as JSON")
    add("--shard", type=_shard, metavar="I/N", help="ask only the Ith of N parts of the goldens; needs --out")
    add("--merge", type=Path, nargs="+", metavar="FILE", help="judge shards' results, or folders of them")
    add_head(parser)
    add_target(parser)
    add_backend(parser)


def _merged(args: Namespace, subject: Subject) -> Evaluated:
    from keel_actions.evals.shards import merge

    refuse_options(args, ("url", "shard", "concurrency", "target", *BOX_OPTIONS), "with --merge")
    paths = [
        each for path in args.merge for each in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    return merge(subject.loose_files, {str(path): path.read_bytes() for path in paths})


def _asked(args: Namespace, subject: Subject, terminal: Terminal) -> Evaluated:
    trial = None if subject.endpoint else subject.trial
    history, records = (trial.history, trial.records) if trial else (None, None)
    evaluated = subject.run(
        lambda agent: evaluate(
            subject.files,
            agent,
            history=history,
            records=records,
            concurrency=args.concurrency or CONCURRENCY,
            progress=terminal,
            shard=args.shard,
            secrets=subject.secrets,
        )
    )
    return evaluated._replace(report=trial.recorded(evaluated)) if trial and not args.shard else evaluated


def run(args: Namespace, terminal: Terminal) -> Report:
    if args.shard and not args.out:
        raise USAGE.error(
            "A shard is no verdict until it is merged.", "Add --out FILE, for keel eval --merge."
        )
    subject = Subject(args, terminal)
    result, report = _merged(args, subject) if args.merge else _asked(args, subject, terminal)
    if args.out:
        replace_file(args.out, result.model_dump_json().encode(), durable=False)
    if args.junit:
        from keel_actions.evals.junit import junit_xml

        replace_file(args.junit, junit_xml(result, report), durable=False)
    return replace(report, next_step="keel eval --merge, with every shard's file") if args.shard else report
