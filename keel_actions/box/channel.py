"""Asks an agent through its box's door. What it did is taken from the broker, and only its answer from it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import aiohttp
from pydantic import ValidationError

from keel_actions.agent.reply import Reply, Status
from keel_actions.box.codes import AGENT_ENDED, WILL_NOT_START
from keel_actions.box.job import MIB, Limits
from keel_actions.box.sandbox import Box
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.questions import Questions
from keel_actions.core.findings import KeelError

_SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
_LAST_LINES, _LAST_CHARACTERS = 12, 2000
_SECONDS_TO_END = 1


def _failed(cause: str) -> Reply:
    return Reply(status=Status.ERROR, error=cause)


class BoxChannel:
    def __init__(
        self,
        box: Box,
        client: aiohttp.ClientSession,
        questions: Questions,
        attempts: Attempts,
        *,
        bundle: str,
        limits: Limits,
        mask: Callable[[str], str],
    ) -> None:
        self._box, self._client, self._questions, self._attempts = box, client, questions, attempts
        self._bundle, self._limits, self._mask = bundle, limits, mask

    async def wait_until_ready(self) -> None:
        """The door listens from the first moment, so the ping simply waits for the agent to take it."""
        try:
            async with (
                asyncio.timeout(self._limits.start_seconds),
                self._client.get("/ping", allow_redirects=False),
            ):
                return
        except TimeoutError:
            what = f"was not ready after {self._limits.start_seconds:g} seconds"
        except aiohttp.ClientError:
            await self._has_ended()
            what = "ended before it could be asked"
        fix = "Mend what it says. Its packages must be in requirements.txt, and its variables under env."
        raise self._error(WILL_NOT_START.error(f"The agent {what}.{self._last_words()}", fix))

    async def ask(self, prompt: str, session: str) -> Reply:
        with self._questions.asking(session, prompt) as question:
            turn = question.turn
            said = Reply() if turn.blocked else await self._invoke(turn.question, session)
        if question.failure:
            raise question.failure
        if question.met_a_missing_fixture:
            said = _failed("A read had no fixture while this was being asked. Capture it with: keel record")
        error = (said.error or "The agent gave no cause.") if said.status is Status.ERROR else None
        return turn.reply(said.answer, error=error).model_copy(update={"bundle": self._bundle})

    async def _invoke(self, prompt: str, session: str) -> Reply:
        limits, body = self._limits, bytearray()
        call = self._client.post(
            "/invocations", json={"prompt": prompt}, headers={_SESSION_HEADER: session}, allow_redirects=False
        )
        try:
            async with asyncio.timeout(limits.answer_seconds), call as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > limits.reply:
                        return _failed(f"The agent's reply is larger than {limits.reply // MIB} MiB.")
            if response.status != 200:
                return _failed(f"The agent answered with HTTP status {response.status}.")
            return Reply.model_validate_json(body)
        except TimeoutError:
            return _failed(f"The agent gave no answer in {limits.answer_seconds:g} seconds.")
        except ValidationError:
            return _failed("The agent's reply is not the JSON object that Keel expects.")
        except aiohttp.ClientError as error:
            if not await self._has_ended():
                return _failed("The agent dropped the connection.")
            message = f"The agent ended with exit code {self._box.ended.result()}.{self._last_words()}"
            raise self._error(AGENT_ENDED.error(message, "Mend what made it end, and run again.")) from error

    async def _has_ended(self) -> bool:
        await asyncio.wait([self._box.ended], timeout=_SECONDS_TO_END)
        return self._box.ended.done()

    def _last_words(self) -> str:
        # Masked before it is cut, since half a secret matches no pattern.
        lines = self._mask(self._box.output()).strip().splitlines()[-_LAST_LINES:]
        return " It said:\n" + "\n".join(lines)[-_LAST_CHARACTERS:] if lines else ""

    def _error(self, error: KeelError) -> KeelError:
        """An agent must not lose the record of its attempts by dying."""
        self._box.look()
        return KeelError(*self._attempts.findings(), *error.findings)


@asynccontextmanager
async def client_for(box: Box) -> AsyncIterator[aiohttp.ClientSession]:
    # A connection each, which costs little here, so that none is reused just as the agent closes it.
    connector = aiohttp.UnixConnector(str(box.door), limit=0, force_close=True)
    no_limit = aiohttp.ClientTimeout(total=None)
    async with aiohttp.ClientSession(
        "http://agent", connector=connector, timeout=no_limit, auto_decompress=False
    ) as client:
        yield client
