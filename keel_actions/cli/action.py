"""Runs one action, inside the environment that the bootstrap made."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from keel_actions.cli.main import parser_for, tune_process
from keel_actions.cli.terminal import Terminal
from keel_actions.core.digests import digest_of
from keel_actions.core.failures import explain
from keel_actions.core.report import Report
from keel_actions.git.repository import Repository
from keel_actions.github import actions, bootstrap
from keel_actions.github.eval_gate import eval_gate
from keel_actions.github.event import complete_history
from keel_actions.github.hosted_runner import box_allowed
from keel_actions.github.runner import publish
from keel_actions.github.step import Call, Step

ACTIONS: Mapping[str, Callable[[Call], Step | Report]] = {
    "keel": actions.any_verb,
    "platform-check": actions.platform_check,
    "eval-gate": eval_gate,
    "build-sign": actions.build_sign,
    "deploy": actions.deploy,
}


def _run(action: str, call: Call, terminal: Terminal) -> tuple[Report, Path | None]:
    os.chdir(Path(call.environ["GITHUB_WORKSPACE"], call.input("working-directory")))
    step = ACTIONS[action](call)
    if isinstance(step, Report):
        return step, None
    if call.environ.get(bootstrap.GROUP_VARIABLE, step.group) != step.group:
        bootstrap.enter(step.group, action)
    verb, *arguments = step.command
    args = parser_for(verb).parse_args(arguments)
    terminal.verbose |= args.verbose
    if step.needs_history:
        complete_history(Repository.holding(Path.cwd()), call.event, call.environ)
    with box_allowed(call.environ) if step.needs_box else nullcontext():
        report = args.run(args, terminal)
    if step.shard_file:
        call.outputs["shard_digest"] = digest_of(step.shard_file.read_bytes())
    return report, args.summary


def main(action: str) -> int:
    call = Call(os.environ)
    terminal = Terminal(sys.stdout, sys.stderr, verbose=os.environ.get("RUNNER_DEBUG") == "1")
    try:
        report, summary = _run(action, call, terminal)
    except (Exception, KeyboardInterrupt) as error:
        report, summary = Report(action, explain(error)), None
    report = replace(report, notes=[*report.notes, *call.notes], data={**report.data, **call.outputs})
    terminal.report(report)
    publish(report, summary, os.environ, sys.stdout)
    return report.exit_code


if __name__ == "__main__":
    tune_process()
    sys.exit(main(sys.argv[1]))
