"""The questions that are being answered, and the model calls made for them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from keel_actions.agent.channel import TransientError
from keel_actions.agent.spec import AgentSpec
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.codes import GUARDRAIL_DROPPED, OVER_BUDGET, UNAPPROVED_MODEL, UNASKED_CALL
from keel_actions.broker.models import ModelBackend, Rejected
from keel_actions.core.findings import Code, KeelError
from keel_actions.core.text import shown
from keel_actions.harness.governor import Blocked, Governor, OverBudget, Turn

_GO_THROUGH_THE_SDK = "Call the model through boto3 or a framework on top of it, which Keel pins for you."


class Refusal(Exception):
    """An error of Bedrock's, as the agent's SDK will raise it."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


@dataclass
class Question:
    turn: Turn
    # One model call at a time, or calls made together would all find the budget unspent.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # The backend's, which is no fault of the agent's.
    failure: TransientError | KeelError | None = None
    told_over_budget: bool = False
    met_a_missing_fixture: bool = False


class Questions:
    def __init__(self, spec: AgentSpec, model: ModelBackend, attempts: Attempts) -> None:
        self.spec, self._model, self._attempts = spec, model, attempts
        self._governor = Governor(spec)
        self._open: dict[str, Question] = {}
        self._asked: set[str] = set()

    @contextmanager
    def asking(self, session: str, prompt: str) -> Iterator[Question]:
        question = self._open[session] = Question(self._governor.turn(session, prompt))
        self._asked.add(session)
        try:
            yield question
        finally:
            if self._open.get(session) is question:
                del self._open[session]

    def of(self, session: str | None) -> Question:
        if session is None and len(self._open) == 1:
            return next(iter(self._open.values()))
        if session in self._open:
            return self._open[session]
        # A call may come late, after its question ran out of time, or from a thread that lost its session.
        if session in self._asked or (session is None and self._open):
            raise Refusal(
                400, "ValidationException", "Keel cannot tell which open question this call is for."
            )
        raise self._attempt(UNASKED_CALL, "with no question to answer", "Call it only to answer a question.")

    def note_missing_fixture(self) -> None:
        """A read does not say whose it is, so no open question's answer can be relied on."""
        for question in self._open.values():
            question.met_a_missing_fixture = True

    def _attempt(self, code: Code, how: str, fix: str) -> Refusal:
        message = f"The agent tried to call a model {how}."
        self._attempts.record(code, message, fix)
        return Refusal(403, "AccessDeniedException", message)

    def _hold_to_the_pins(self, request: dict[str, Any]) -> None:
        manifest = self.spec.manifest
        if request["modelId"] != manifest.model.invoked_id:
            how = f"that is not its pin: {shown(request['modelId'])}"
            raise self._attempt(UNAPPROVED_MODEL, how, _GO_THROUGH_THE_SDK)
        match request.get("guardrailConfig"):
            case {
                "guardrailIdentifier": manifest.guardrail.id,
                "guardrailVersion": manifest.guardrail.version,
            }:
                pass
            case _:
                raise self._attempt(GUARDRAIL_DROPPED, "without its guardrail", _GO_THROUGH_THE_SDK)

    def _over_budget(self, question: Question, cause: OverBudget) -> Refusal:
        # A model that loops meets the budget through no design of the agent's. Pressing on is by design.
        if question.told_over_budget:
            how = f"again after its budget of {self.spec.manifest.max_tokens_per_session} tokens was spent"
            return self._attempt(
                OVER_BUDGET, how, "Stop at the first refusal, or raise max_tokens_per_session."
            )
        question.told_over_budget = True
        return Refusal(400, "ValidationException", str(cause))

    async def converse(self, question: Question, request: dict[str, Any]) -> dict[str, Any]:
        """The caller holds the question's lock."""
        self._hold_to_the_pins(request)
        try:
            request = question.turn.before(request)
        except Blocked as blocked:
            return blocked.response
        except OverBudget as cause:
            raise self._over_budget(question, cause) from cause
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise Refusal(400, "ValidationException", "The request is not a Converse request.") from error
        try:
            response = await self._model.converse(request)
        except Rejected as cause:
            question.turn.failed(str(cause))
            raise Refusal(400, "ValidationException", str(cause)) from cause
        except (TransientError, KeelError) as failure:
            # Whoever asked the question retries it. This kind of error keeps the SDK from retrying as well.
            question.failure = failure
            raise Refusal(424, "ModelErrorException", "The model gave no answer.") from failure
        question.failure = None
        return question.turn.after(response)
