"""Parses the command line, runs one verb, and turns its report into output and an exit code."""

import argparse
import atexit
import contextlib
import gc
import io
import json
import os
import re
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from keel_actions import __version__
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.failures import explain
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.core.text import inert, nearest

VERBS = {
    "demo": "ship an example agent, then see four changes refused",
    "init": "make an agent repository from the template",
    "seat": "give seats to a login and its SSH key",
    "rule": "show and sign what this change needs from your seats",
    "check": "run the platform check",
    "eval": "ask the goldens and judge the answers",
    "golden": "draft a golden from the agent's present answer",
    "record": "capture the agent's declared reads as fixtures",
    "lock": "write requirements.txt with versions and hashes",
    "build": "build the bundle",
    "sign": "sign the bundle",
    "verify": "verify the bundle against its signature",
    "deploy": "take the signed bundle through candidate to live",
    "ship": "check, build, sign and deploy HEAD",
    "ask": "ask the live agent",
    "rollback": "return to an earlier GREEN release",
    "stop": "refuse new calls and cut off running ones",
    "resume": "lift a stop",
    "approve": "list proposed writes, or permit and run one",
    "reject": "close a proposed write",
    "drill": "run a hostile agent against the controls",
    "audit": "verify or export the evidence",
    "registry": "show what is live",
    "runs": "list live calls",
    "baseline": "judge a CloudFormation template at a tier",
    "platform": "set up the platform and its stacks",
    "doctor": "say what a set-up lacks",
    "fleet": "onboard, enforce and upgrade agents",
    "mcp": "serve read-only tools to an assistant",
}
# In a next step, which must work as it is pasted.
_OPERATION = re.compile("keel (approve|reject|resume)")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise USAGE.error(f"{message[0].upper()}{message[1:]}.", f"See: {self.prog} --help")


def overview() -> str:
    verbs = "\n".join(f"  {verb:<10}{purpose}" for verb, purpose in VERBS.items())
    return (
        f"usage: keel VERB [options]\n\n{verbs}\n\n`keel VERB --help` shows a verb's options.\n"
        "Exit codes: 0 GREEN, 1 RED, 2 wrong usage, 3 UNMEASURED."
    )


def parser_for(verb: str) -> argparse.ArgumentParser:
    """Only the verb that runs is imported, since start-up is paid on every call."""
    if verb not in VERBS:
        raise USAGE.error(
            f"There is no verb {verb}. The nearest is {nearest(verb, VERBS)}.", "See: keel --help"
        )
    module = import_module(f"keel_actions.cli.verbs.{verb}")
    parser = _Parser(prog=f"keel {verb}", description=module.__doc__, allow_abbrev=False)
    module.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object with verdict and findings")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also write the summary, as Markdown")
    parser.add_argument(
        "--verbose", action="store_true", help="show every row, what a boxed agent printed, and tracebacks"
    )
    parser.set_defaults(run=module.run)
    return parser


def _publish(report: Report, summary: Path | None) -> None:
    if summary or "GITHUB_STEP_SUMMARY" in os.environ or "GITHUB_OUTPUT" in os.environ:
        from keel_actions.github.runner import publish

        publish(report, summary, os.environ, sys.stderr)


def _run(verb: str, arguments: Sequence[str], terminal: Terminal) -> Report:
    def failed(error: BaseException) -> Report:
        if terminal.verbose and not isinstance(error, KeelError):
            print(inert("".join(traceback.format_exception(error))), file=terminal.err)
        return Report(f"keel {verb}", explain(error))

    summary = None
    try:
        args = parser_for(verb).parse_args(arguments)
        summary = args.summary
        report: Report = args.run(args, terminal)
        if getattr(args, "target", None) == "aws":
            report = replace(report, next_step=_OPERATION.sub(r"\g<0> --target aws", report.next_step))
    except (Exception, KeyboardInterrupt) as error:
        report = failed(error)
    try:
        _publish(report, summary)
    except OSError as error:
        return Report(report.title, [*report.findings, *explain(error)], report.tier, data=report.data)
    return report


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(overview())
        return 0 if arguments else 2
    if arguments[0] == "--version":
        print(f"keel {__version__}")
        return 0
    as_json = "--json" in arguments
    stdout_is_taken = as_json or arguments[0] == "mcp"
    terminal = Terminal(
        sys.stderr if stdout_is_taken else sys.stdout, sys.stderr, verbose="--verbose" in arguments
    )
    report = _run(arguments[0], arguments[1:], terminal)
    # A reader that has gone, such as `head`, does not change the verdict.
    with contextlib.suppress(BrokenPipeError):
        if as_json:
            # A runner obeys ##[ anywhere in a line, and JSON reads the escape as the same text.
            print(json.dumps(report.as_json(), default=str).replace("##[", "##\\u005b"), flush=True)
        else:
            terminal.report(report)
    return report.exit_code


def tune_process() -> None:
    """For a process that runs one verb and ends."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Spares pydantic a scan of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Goldens make many objects and no cycles, which the collector would scan again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def command() -> NoReturn:
    tune_process()
    code = main()
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
