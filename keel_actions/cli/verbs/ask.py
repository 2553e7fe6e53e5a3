"""Ask the live agent one question. An interrupted run is taken up when its question is asked again."""

from argparse import ArgumentParser, Namespace

from keel_actions.cli.options import Workspace, add_backend, add_environment, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.harness.rules import Rulebook
from keel_actions.release.live import not_live, released_spec
from keel_actions.writes.asking import Asker
from keel_actions.writes.records import Records
from keel_actions.writes.runs import Runs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("question", nargs="?", metavar="QUESTION")
    parser.add_argument("--resume", action="store_true", help="in place of one: take up all interrupted runs")
    add_environment(parser)
    add_target(parser)
    add_backend(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    if args.resume and args.question is not None:
        raise USAGE.error("Both a question and --resume were given.", "Give one of the two.")
    if not args.resume and not (args.question or "").strip():
        raise USAGE.error("The question is empty.", 'Give one in quotes: keel ask "..."')
    workspace = Workspace(args)
    agent, environment = workspace.agent, workspace.environment
    target = workspace.target(agent)
    runtime = target.runtime(agent, environment)
    if (live := runtime.resolve("live")) is None:
        raise not_live(agent, environment)
    asker = Asker(
        runtime,
        Records(target.records, agent),
        Runs(workspace.store / "asks" / args.target / agent / environment),
        Rulebook(released_spec(target.audit, agent, live.bundle).rules),
        terminal,
    )
    return asker.resume() if args.resume else asker.ask(args.question)
