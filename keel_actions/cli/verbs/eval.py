"""Ask the goldens and judge the answers: of this repository's agent in a box, or of any agent at --url."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from keel_actions.cli.asking import Subject, add_url, refuse_options
from keel_actions.cli.options import add_backend, add_head, add_target, positive
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.evals.result import EvalResult
from keel_actions.evals.run import CONCURRENCY, Evaluated, Records, Shard, evaluate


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


def _shard_files(paths: list[Path]) -> dict[str, bytes]:
    files = [each for path in paths for each in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    return {str(file): file.read_bytes() for file in files}


def run(args: Namespace, terminal: Terminal) -> Report:
    if args.shard and not args.out:
        raise USAGE.error(
            "A shard is no verdict until it is merged.", "Add --out FILE, for keel eval --merge."
        )
    if args.merge:
        refuse_options(args, ("url", "shard", "concurrency"), "with --merge")
    subject = Subject(args, terminal)
    shards = _shard_files(args.merge or [])
    # Emptied now, so that a bad path costs no model call and a run that dies leaves no older verdict.
    for path in filter(None, (args.out, args.junit)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")
    try:
        return _judged(args, subject, shards, terminal)
    except KeelError as error:
        _write_junit(args.junit, None, Report("", error.findings))
        raise


def _judged(args: Namespace, subject: Subject, shards: dict[str, bytes], terminal: Terminal) -> Report:
    # A merge asks nothing, so it needs the bundle only to leave its verdict in a store.
    boxed = subject.workspace.on_aws or args.store if args.merge else not subject.endpoint
    trial = subject.trial if boxed else None
    history, records = (trial.history, trial.records) if trial else (None, None)
    if args.merge:
        from keel_actions.evals.shards import merge

        files = trial.files if trial else subject.loose_files
        evaluated = merge(files, shards, records=records, history=history)
    else:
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
    _write_files(args, evaluated, records)
    if args.shard:
        return replace(evaluated.report, next_step="keel eval --merge, with every shard's file")
    return trial.recorded(evaluated) if trial else evaluated.report


def _write_files(args: Namespace, evaluated: Evaluated, records: Records | None) -> None:
    if args.out:
        data = evaluated.result.model_dump_json().encode()
        args.out.write_bytes(data)
        if args.shard and records:
            from keel_actions.evals.shards import vouch_for

            vouch_for(records, data)
    _write_junit(args.junit, *evaluated)


def _write_junit(path: Path | None, result: EvalResult | None, report: Report) -> None:
    if path:
        from keel_actions.evals.junit import junit_xml

        path.write_bytes(junit_xml(result, report))
