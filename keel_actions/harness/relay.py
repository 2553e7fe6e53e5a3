"""Stands in for the governor in the box, where the broker must see each call as the agent made it."""

from typing import Any

from keel_actions.agent.reply import Reply, Status
from keel_actions.agent.spec import AgentSpec
from keel_actions.harness.budget import Budget, OverBudget
from keel_actions.harness.converse import Json, pinned, tokens_of


class Relay:
    """It pins each call and stops at the budget, so that an honest agent never meets the broker's refusal."""

    def __init__(self, spec: AgentSpec) -> None:
        self.manifest = spec.manifest
        self.budget = Budget(spec.manifest.max_tokens_per_session)

    def turn(self, session: str, prompt: str) -> "RelayedTurn":
        return RelayedTurn(self, session, prompt)


class RelayedTurn:
    blocked = False

    def __init__(self, relay: Relay, session: str, prompt: str) -> None:
        self._relay, self.session, self.question = relay, session, prompt
        self._failure: tuple[str, bool] | None = None

    def before(self, request: Json) -> Json:
        try:
            self._relay.budget.left(self.session)
        except OverBudget as error:
            self.failed(str(error))
            raise
        return pinned(request, self._relay.manifest)

    def after(self, response: Json) -> Json:
        self._failure = None
        self._relay.budget.spend(self.session, sum(tokens_of(response)))
        return response

    def failed(self, cause: str, *, retryable: bool = False) -> None:
        self._failure = cause, retryable

    def reply(self, answer: Any, *, error: str | None = None) -> Reply:
        error, retryable = self._failure or (error, False)
        if error is None:
            return Reply(answer=answer)
        return Reply(status=Status.ERROR, error=error, retryable=retryable)
