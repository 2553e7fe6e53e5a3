"""A proposed write: how the governor witnesses one, and how it is stored."""

import json
import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import AwareDatetime, Field, ValidationError

from keel_actions.agent.channel import TRIAL_SESSION
from keel_actions.agent.reply import Reply, Status
from keel_actions.core.model import Model, Slug
from keel_actions.core.text import shortened
from keel_actions.harness.converse import Json, value_of
from keel_actions.harness.rules import Rulebook
from keel_actions.harness.runs import RunRecord
from keel_actions.harness.write_tools import WriteTool

ID = "[0-9a-f]{16}"
RUN_SESSION = "keel-run-"
_RUN = re.compile(f"{RUN_SESSION}({ID})-")
_DRAFTED = f"{Status.HUMAN_GO_REQUIRED}: this is proposed, and nothing has changed. Now give your answer."
_ONE_ONLY = "A write is proposed already, and a question gets one proposal. Now give your answer."


class Stamp(Model):
    """Names a state without holding it. The digest covers the version too, which rules may have masked."""

    version: str = Field(max_length=1000)
    digest: str = Field(pattern="^[0-9a-f]{64}$")


class Draft(Model):
    action: str
    target: str
    arguments: dict[str, Any]
    state: Stamp


class Proposal(Draft):
    """On AWS the agent's own process writes it, so nothing in it is believed until it is checked."""

    format: Literal[1] = 1
    id: str
    agent: str
    environment: Slug
    bundle: str
    at: AwareDatetime
    answer: str


class Drafts:
    """The proposal of one question. Its arguments are the model's own; only the stamp is the agent's word."""

    def __init__(self, tools: Mapping[str, WriteTool], rules: Rulebook) -> None:
        self._tools, self._rules = tools, rules
        self._told: dict[str, Json] = {}
        self.made: Draft | None = None

    def answered(self, result: Json, call: Json | None) -> Json:
        """A tool's result as the model gets it. `call` is given when the result is new."""
        if call and (tool := self._tools.get(call["name"])):
            objection = self._draft(tool, call["input"], value_of(result))
            status = "error" if objection else "success"
            self._told[result["toolUseId"]] = {"status": status, "content": [{"text": objection or _DRAFTED}]}
        return {**result, **self._told.get(result["toolUseId"], {})}

    def _draft(self, tool: WriteTool, arguments: Any, read: Any) -> str | None:
        if objection := _ONE_ONLY if self.made else tool.objection(arguments, self._rules):
            return objection
        try:
            stamp = Stamp.model_validate(read)
        except ValidationError:
            return f"Nothing was proposed. {read}"
        state = stamp.model_copy(update={"version": self._rules.conceal(stamp.version)})
        self.made = Draft(
            action=tool.name, target=arguments[tool.terms.target], arguments=arguments, state=state
        )
        return None


def proposals_prefix(agent: str) -> str:
    return f"{agent}/writes/proposals/"


def proposal_key(agent: str, proposal: str) -> str:
    return f"{proposals_prefix(agent)}{proposal}.json"


def new_id() -> str:
    return secrets.token_hex(8)


def with_stored_proposal(
    reply: Reply, call: RunRecord, session: str, put_once: Callable[[str, bytes], bool]
) -> Reply:
    """A run's proposal has the run's id, so that no further attempt can store a second."""
    if reply.proposal is None or session.startswith(TRIAL_SESSION):
        return reply
    run, answer = _RUN.match(session), reply.answer
    proposal = Proposal(
        **reply.proposal,
        id=run[1] if run else new_id(),
        agent=call.agent,
        environment=call.environment,
        bundle=str(call.bundle),
        at=call.at,
        answer=shortened(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False), 2000),
    )
    put_once(proposal_key(call.agent, proposal.id), proposal.model_dump_json().encode())
    return reply.model_copy(update={"proposal": {**reply.proposal, "id": proposal.id}})
