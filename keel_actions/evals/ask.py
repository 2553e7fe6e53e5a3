"""Asks questions and hands on what came back. It never sees what a golden expects."""

import asyncio
import os
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from keel_actions.agent.channel import TRIAL_SESSION, Channel, TransientError
from keel_actions.agent.reply import Reply, Status
from keel_actions.core.findings import KeelError

T = TypeVar("T")

ATTEMPTS = 6
FIRST_BACKOFF_SECONDS = 0.25
# No retry starts later than this after a question's first attempt.
PATIENCE_SECONDS = 180
# An agent that is down would otherwise cost every golden its whole backoff.
ERRORS_IN_A_ROW = 16


class UnreadableReplyError(Exception):
    """A reply came that holds no answer. The message quotes no value of it, unless `quotes` says so."""

    def __init__(self, message: str, *, quotes: bool = False) -> None:
        super().__init__(message)
        self.quotes = quotes


@dataclass(frozen=True, slots=True)
class Observation:
    """One reply for each turn, or the error that ended the conversation. Raw: nothing is redacted yet."""

    replies: Sequence[Reply] = ()
    # Of the slowest turn, without retries.
    latency_ms: int = 0
    error: str | None = None
    # The error is in the agent's words, not the transport's.
    from_agent: bool = False


async def _converse(channel: Channel, prompts: Sequence[str]) -> tuple[Observation, float | None]:
    """Also the least seconds to wait before a retry, if one may help."""
    session, replies, slowest = f"{TRIAL_SESSION}{os.urandom(16).hex()}", [], 0.0
    for prompt in prompts:
        started = time.monotonic()
        try:
            reply = await channel.ask(prompt, session)
        except TransientError as error:
            return Observation(error=str(error) or "no reply came"), error.retry_after or 0
        except UnreadableReplyError as error:
            return Observation(error=str(error), from_agent=error.quotes), None
        slowest = max(slowest, time.monotonic() - started)
        if reply.status is Status.ERROR:
            failure = Observation(error=reply.error or "the agent replied with status error", from_agent=True)
            return failure, 0 if reply.retryable else None
        replies.append(reply)
    return Observation(replies, round(slowest * 1000)), None


async def observe(channel: Channel, prompts: Sequence[str]) -> Observation:
    """A retry starts the conversation again, since a turn that got no reply may still have been heard."""
    deadline, attempts = time.monotonic() + PATIENCE_SECONDS, 0
    while True:
        observation, retry_after = await _converse(channel, prompts)
        if retry_after is None:
            return observation
        wait = max(retry_after, FIRST_BACKOFF_SECONDS * 2**attempts * random.uniform(0.5, 1))
        attempts += 1
        if attempts == ATTEMPTS or time.monotonic() + wait > deadline:
            return observation
        await asyncio.sleep(wait)


async def ask_all(
    channel: Channel,
    questions: Iterable[tuple[T, Sequence[str]]],
    concurrency: int,
    observed: Callable[[T, Observation], None],
) -> bool:
    """False if it gave up on an agent that gives only errors."""
    waiting, errors = iter(questions), 0
    gave_up = False

    async def work() -> None:
        nonlocal errors, gave_up
        for label, prompts in waiting:
            observation = await observe(channel, prompts)
            observed(label, observation)
            errors = errors + 1 if observation.error else 0
            gave_up = gave_up or errors >= ERRORS_IN_A_ROW
            if gave_up:
                return

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(work())
    except* KeelError as refusals:
        raise refusals.exceptions[0] from None
    return not gave_up
