"""What the local runtime puts around an agent's calls: a stop that cuts them off, and a record of each."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from keel_actions.agent.channel import Channel, RunningAgent, TransientError
from keel_actions.agent.reply import Reply, Status
from keel_actions.core.findings import Finding, KeelError, Nature
from keel_actions.core.storage import Store
from keel_actions.harness.proposals import with_stored_proposal
from keel_actions.harness.runs import RunRecord
from keel_actions.harness.secrets import mask_secrets

_POLL_SECONDS = 0.05


class Stoppable:
    """Keeps an agent running in a task of its own until `check` raises, and then ends it, mid-call or not."""

    def __init__(self, agent: AbstractAsyncContextManager[RunningAgent], check: Callable[[], None]) -> None:
        self._agent, self._check = agent, check
        self._started: asyncio.Future[RunningAgent] = asyncio.get_running_loop().create_future()
        self._leave = asyncio.Event()

    async def _keep_running(self) -> None:
        async with self._agent as agent:
            self._started.set_result(agent)
            await self._leave.wait()

    async def _watch(self) -> None:
        try:
            while True:
                self._check()
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._end()

    def _end(self) -> None:
        if not self._leave.is_set() and not self._started.done():
            self._running.cancel()
        self._leave.set()

    async def __aenter__(self) -> RunningAgent:
        self._running = asyncio.create_task(self._keep_running())
        self._watching = asyncio.create_task(self._watch())
        either: list[asyncio.Future[Any]] = [self._started, self._running]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            self._check()
            if self._running.done():
                self._running.result()
            return replace(self._started.result(), channel=self)
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._end()
        self._watching.cancel()
        await asyncio.gather(self._watching, asyncio.wait([self._running]), return_exceptions=True)
        with suppress(asyncio.CancelledError):
            self._running.result()

    async def ask(self, prompt: str, session: str) -> Reply:
        self._check()
        call = asyncio.create_task(self._started.result().channel.ask(prompt, session))
        try:
            await asyncio.wait([call, self._watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)
        # Also when the answer is in hand: nothing leaves a stopped agent.
        self._check()
        return call.result()


@dataclass
class Recorder:
    """A call that cannot be recorded is not answered."""

    audit: Store
    agent: str
    environment: str
    bundle: str
    # Where proposals go. With none, none can be permitted.
    records: Store | None = None
    _recorded: set[Finding] = field(default_factory=set)

    def around(self, agent: RunningAgent) -> Channel:
        return _Recorded(agent, self)

    def refused(self, error: KeelError) -> KeelError:
        # The refusal stands when the audit store is down.
        with suppress(OSError):
            self.write(_failure(str(error)), str(uuid.uuid4()), datetime.now(UTC), 0, [])
        return error

    def write(
        self, reply: Reply, session: str, at: datetime, seconds: float, seen: list[Finding]
    ) -> RunRecord:
        record = RunRecord.of(
            reply.model_copy(update={"bundle": self.bundle}),
            agent=self.agent,
            environment=self.environment,
            session=session,
            at=at,
            latency_ms=round(seconds * 1000),
        )
        # A read that only lacks its fixture is no attempt, and may quote the question.
        attempts = tuple(
            f"{each.code}: {each.message}" if each.nature is Nature.FAULT else each.code
            for each in seen
            if each not in self._recorded
        )
        self.audit.put_once(
            record.key, record.model_copy(update={"attempts": attempts}).model_dump_json().encode()
        )
        self._recorded.update(seen)
        return record


def _failure(cause: str) -> Reply:
    return Reply(status=Status.ERROR, error=mask_secrets(cause))


@dataclass(frozen=True)
class _Recorded:
    agent: RunningAgent
    recorder: Recorder

    async def ask(self, prompt: str, session: str) -> Reply:
        at, began = datetime.now(UTC), time.monotonic()
        reply = _failure("The call was interrupted.")
        try:
            reply = await self.agent.channel.ask(prompt, session)
        except (KeelError, TransientError) as error:
            reply = _failure(str(error))
            raise
        finally:
            seen = list(self.agent.witnessed())
            record = self.recorder.write(reply, session, at, time.monotonic() - began, seen)
        records = self.recorder.records
        return with_stored_proposal(reply, record, session, records.put_once) if records else reply
