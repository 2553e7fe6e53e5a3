"""Ask the live agent one question."""

import json
from argparse import ArgumentParser, Namespace

from keel_actions.agent.reply import Status
from keel_actions.cli.options import Workspace, add_backend, add_environment, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.release.codes import NO_ANSWER
from keel_actions.release.live import ask_live, not_live


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    add_environment(parser)
    add_target(parser)
    add_backend(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    if not args.question.strip():
        raise USAGE.error("The question is empty.", 'Give one in quotes: keel ask "..."')
    workspace = Workspace(args)
    runtime = workspace.target(workspace.agent).runtime(workspace.agent, workspace.environment)
    if runtime.resolve("live") is None:
        raise not_live(workspace.agent, workspace.environment)
    reply, setting = ask_live(runtime, args.question)
    if reply.status is Status.ERROR:
        raise NO_ANSWER.error(f"The agent failed: {reply.error}", "Ask again; or mend the cause, and ship.")
    answer = reply.answer
    return Report(
        "Ask",
        headline="; ".join(
            [reply.status, *(f"rule {rule} fired" for rule in reply.rules_fired), *setting.caveats]
        ),
        text=answer if isinstance(answer, str) else json.dumps(answer, indent=2, ensure_ascii=False),
        data=reply.model_dump(mode="json"),
    )
