"""Options of the verbs that put questions to an agent: this repository's in a box, or any at a URL."""

import asyncio
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from keel_actions.agent.channel import RunningAgent
from keel_actions.agent.files import ANSWER_SCHEMA, THRESHOLDS, AgentFiles
from keel_actions.cli.options import Workspace
from keel_actions.core.codes import USAGE
from keel_actions.core.parsing import decoded
from keel_actions.core.progress import Progress
from keel_actions.core.tree import folder_tree
from keel_actions.evals.endpoint import CONTRACT_REQUEST, Endpoint, endpoint_for

if TYPE_CHECKING:
    from keel_actions.release.trial import Trial

T = TypeVar("T")

HEADERS_VARIABLE = "KEEL_EVAL_HEADERS"
URL_OPTIONS = ("header", "request", "answer_path", "timeout")
BOX_OPTIONS = ("platform", "store", "profile", "backend", "backend_url", "backend_model")
_TIMEOUT_SECONDS = 60
_LONGEST_TIMEOUT = 3600


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(text)) <= _LONGEST_TIMEOUT:
            return seconds
    raise ArgumentTypeError(f"{text} is not a number of seconds from above 0 to {_LONGEST_TIMEOUT}")


def add_url(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--url", help="POST the questions to this address; needs only a goldens/ folder")
    add("--dir", type=Path, metavar="DIR", help="the folder that holds goldens/ (default: this one)")
    add(
        "--header",
        action="append",
        metavar="'NAME: VALUE'",
        help=f"${{VAR}} in the value is read from the environment; {HEADERS_VARIABLE} holds more, one a line",
    )
    add("--request", metavar="JSON", help=f"the body to send, or @FILE (default: {CONTRACT_REQUEST})")
    add("--answer-path", metavar="PATH", help="like choices.0.message.content; . is the whole reply")
    add("--timeout", type=_seconds, metavar="SECONDS", help=f"for one reply (default: {_TIMEOUT_SECONDS})")


def refuse_options(args: Namespace, names: Iterable[str], context: str) -> None:
    for name in names:
        if getattr(args, name, None) not in (None, "local" if name == "target" else None):
            raise USAGE.error(f"--{name.replace('_', '-')} has no effect {context}.", "Remove it.")


@dataclass
class Subject:
    """The agent that the options name, and its files."""

    args: Namespace
    progress: Progress

    def __post_init__(self) -> None:
        self.workspace = Workspace(self.args, self.args.dir)
        if self.args.dir and not self.args.dir.is_dir():
            raise USAGE.error(
                f"--dir {self.args.dir} is not a folder.", "Name the folder that holds goldens/."
            )
        if self.args.url is None:
            refuse_options(self.args, URL_OPTIONS, "without --url")
        else:
            refuse_options(self.args, (*BOX_OPTIONS, "target"), "with --url")

    @cached_property
    def endpoint(self) -> Endpoint | None:
        if self.args.url is None:
            return None
        headers = [
            *filter(str.strip, os.environ.get(HEADERS_VARIABLE, "").splitlines()),
            *(self.args.header or ()),
        ]
        request = self.args.request or CONTRACT_REQUEST
        if request.startswith("@"):
            request = decoded(request[1:], Path(request[1:]).read_bytes())
        return endpoint_for(self.args.url, headers, request, self.args.answer_path, os.environ)

    @property
    def secrets(self) -> tuple[str, ...]:
        return self.endpoint.secrets if self.endpoint else ()

    @property
    def root(self) -> Path:
        return (self.args.dir or Path()) if self.endpoint else self.workspace.repository.root

    @cached_property
    def loose_files(self) -> AgentFiles:
        """What grading needs, from a folder that need not be a repository."""
        if getattr(self.args, "head", None):
            return self.workspace.files
        return AgentFiles(
            folder_tree(self.args.dir or Path(), ("goldens", "rules", ANSWER_SCHEMA, *THRESHOLDS))
        )

    @property
    def files(self) -> AgentFiles:
        return self.loose_files if self.endpoint else self.workspace.files

    @cached_property
    def trial(self) -> "Trial":
        return self.workspace.trial(self.progress)

    def run(self, work: Callable[[RunningAgent], Awaitable[T]]) -> T:
        if self.endpoint is None:
            return self.trial.run(work)
        from keel_actions.evals.url import open_url

        async def at_url(endpoint: Endpoint, done: list[T]) -> None:
            async with open_url(endpoint, self.args.timeout or _TIMEOUT_SECONDS) as agent:
                done.append(await work(agent))

        # Not the task's result, which asyncio.run turns into text twice when it restores SIGINT.
        done: list[T] = []
        asyncio.run(at_url(self.endpoint, done))
        return done[0]
