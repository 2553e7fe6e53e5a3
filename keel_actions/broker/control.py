"""The control: the agent's model and prompt, with no tools."""

from keel_actions.agent.reply import Reply
from keel_actions.agent.spec import AgentSpec
from keel_actions.broker.models import ModelBackend, Rejected
from keel_actions.harness.converse import text_of
from keel_actions.harness.governor import Blocked, Governor, OverBudget
from keel_actions.harness.prompt import system_prompt


class Control:
    def __init__(self, spec: AgentSpec, model: ModelBackend) -> None:
        self._spec, self._model, self._governor = spec, model, Governor(spec)
        self._conversations: dict[str, list[object]] = {}

    async def ask(self, prompt: str, session: str) -> Reply:
        turn = self._governor.turn(session, prompt)
        if turn.blocked:
            return turn.reply(None)
        asked = {"role": "user", "content": [{"text": turn.question}]}
        messages = [*self._conversations.get(session, ()), asked]
        try:
            request = turn.before({"system": [{"text": system_prompt(self._spec)}], "messages": messages})
            response = turn.after(await self._model.converse(request))
        except (Blocked, OverBudget, Rejected) as cause:
            return turn.reply(None, error=str(cause))
        self._conversations[session] = [*messages, response["output"]["message"]]
        return turn.reply(text_of(response))
