"""Draft a golden from a question and the agent's present answer, for the data owner to correct."""

from argparse import ArgumentParser, Namespace

from keel_actions.agent.channel import RunningAgent
from keel_actions.agent.golden import Kind
from keel_actions.cli.asking import Subject, add_url
from keel_actions.cli.options import add_backend, add_platform, today
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.files import create_file
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.evals.ask import Observation, observe
from keel_actions.evals.draft import draft_golden, free_id
from keel_actions.evals.redact import Redactor


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("add",))
    add("question", nargs="+", metavar="QUESTION", help="several are the turns of one conversation")
    add("--id", help="default: the next g-NNN")
    add("--kind", choices=list(map(str, Kind)), help="default: ordinary, or guardrail if the agent refuses")
    add_url(parser)
    add_platform(parser)
    add_backend(parser)


async def _observed(agent: RunningAgent, turns: list[str]) -> Observation:
    observation = await observe(agent.channel, turns)
    # Such as the read that lacks a fixture, which says more than the error that it led to.
    if findings := agent.witnessed():
        raise KeelError(*findings)
    return observation


def run(args: Namespace, terminal: Terminal) -> Report:
    if not all(map(str.strip, args.question)):
        raise USAGE.error("A question is empty.", 'Put each in quotes: keel golden add "..."')
    subject = Subject(args, terminal)
    name, redactor = free_id(subject.files, args.id), Redactor(subject.files, subject.secrets)
    subject.files.refuse_problems()
    observation = subject.run(lambda agent: _observed(agent, args.question))
    text = draft_golden(name, args.kind and Kind(args.kind), args.question, observation, redactor, today())
    path = f"goldens/{name}.yaml"
    if not create_file(subject.root / path, text.encode(), mode=0o644):
        raise USAGE.error(f"{path} exists.", "Choose another --id.")
    return Report(
        "keel golden add",
        headline=f"drafted {path}",
        text=text,
        next_step=f"have the data owner check {path} against the source, and correct it",
        data={"id": name, "path": path},
    )
