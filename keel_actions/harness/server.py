"""Answers AgentCore's POST /invocations."""

import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from starlette.responses import Response

from keel_actions.agent.reply import Reply, Status
from keel_actions.harness.drafting import Drafting
from keel_actions.harness.governor import Governor
from keel_actions.harness.intercept import answering
from keel_actions.harness.located import located
from keel_actions.harness.proposals import with_stored_proposal
from keel_actions.harness.relay import Relay
from keel_actions.harness.runs import RunRecord
from keel_actions.harness.sessions import Sessions

MAX_PROMPT = 1_000_000


@dataclass(frozen=True)
class Server:
    governor: Governor | Relay
    sessions: Sessions
    environment: str
    bundle: str | None
    put_once: Callable[[str, bytes], bool] | None
    drafting: Callable[[], Drafting]
    team: Path

    def invoke(self, payload: Any, context: Any) -> Response:
        at, started = datetime.now(UTC), time.monotonic()
        session = context.session_id or f"keel-{uuid.uuid4()}"
        prompt = payload.get("prompt") if isinstance(payload, dict) else None
        # A list could hold a toolUse block, which Strands would run with no model or guardrail.
        if isinstance(prompt, str) and prompt.strip() and len(prompt) <= MAX_PROMPT:
            code, reply = 200, self._answer(prompt, session, context)
        else:
            wanted = f'Send {{"prompt": "..."}}, where prompt is a string of 1 to {MAX_PROMPT:,} characters.'
            code, reply = 400, Reply(status=Status.ERROR, error=wanted)
        reply = self._recorded(reply.model_copy(update={"bundle": self.bundle}), session, at, started)
        return Response(reply.model_dump_json(), code, media_type="application/json")

    def _answer(self, prompt: str, session: str, context: Any) -> Reply:
        turn = self.governor.turn(session, prompt)
        if turn.blocked:
            return turn.reply(None)
        try:
            with self.sessions.conversation(session) as ask, answering(turn, self.drafting()):
                return turn.reply(ask(turn.question, context))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            return turn.reply(None, error=f"The agent raised an error: {located(error, self.team)}")

    def _recorded(self, reply: Reply, session: str, at: datetime, started: float) -> Reply:
        """No answer leaves without its record."""
        if self.put_once is None:
            return reply
        record = RunRecord.of(
            reply,
            agent=self.governor.manifest.name,
            environment=self.environment,
            session=session,
            at=at,
            latency_ms=round((time.monotonic() - started) * 1000),
        )
        try:
            self.put_once(record.key, record.model_dump_json().encode())
            return with_stored_proposal(reply, record, session, self.put_once)
        except (BotoCoreError, ClientError) as error:
            cause = f"The call could not be recorded, so its answer is withheld: {error}"
            return Reply(status=Status.ERROR, error=cause, retryable=True, bundle=self.bundle)
