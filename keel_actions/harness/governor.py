"""Rules, budget and trace, applied to the Converse calls of one question.

It does no I/O. In the box the broker runs it, outside the agent's process; on AgentCore the harness does.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from keel_actions.agent.reply import Reply, Status, ToolCall, Usage
from keel_actions.agent.rules import Place
from keel_actions.agent.spec import AgentSpec
from keel_actions.agent.tools import ToolEffect
from keel_actions.core.text import shortened
from keel_actions.harness.budget import Budget, OverBudget
from keel_actions.harness.converse import (
    INTERVENED,
    Json,
    content_of,
    pinned,
    response_of,
    tokens_of,
    value_of,
)
from keel_actions.harness.proposals import Drafts
from keel_actions.harness.rules import Rulebook, Screened
from keel_actions.harness.write_tools import write_tools_of

__all__ = ["GUARDRAIL_RULE", "Blocked", "Governor", "OverBudget", "Turn"]

GUARDRAIL_RULE = "guardrail"

_WITHHELD = "[blocked]"
# Every model can write this much, so a smaller cap is never refused as too high.
_SMALLEST_OUTPUT_LIMIT = 4096


class Blocked(Exception):
    """The model is not to be called. The agent gets `response`, which ends its loop as a guardrail would."""

    def __init__(self) -> None:
        super().__init__("A rule blocked this request.")
        self.response = response_of([{"text": str(self)}], INTERVENED)


class Governor:
    def __init__(self, spec: AgentSpec, secrets: Iterable[str] = ()) -> None:
        self.manifest = spec.manifest
        self.rules = Rulebook(spec.rules, secrets)
        self.budget = Budget(spec.manifest.max_tokens_per_session)
        self.write_tools = {tool.name for tool in spec.tools if tool.effect is ToolEffect.WRITE}
        self.draftable = write_tools_of(spec)

    def turn(self, session: str, prompt: str) -> "Turn":
        return Turn(self, session, prompt)


class Turn:
    """One question. Each model call goes through `before`, and then `after` or `failed`."""

    def __init__(self, governor: Governor, session: str, prompt: str) -> None:
        self._governor, self._rules, self.session = governor, governor.rules, session
        self._fired: dict[str, None] = {}
        self._calls: list[Json] = []
        self._awaited: dict[str, Json] = {}
        self._drafts = Drafts(governor.draftable, governor.rules)
        self._tokens_in = self._tokens_out = 0
        self._failure: tuple[str, bool] | None = None
        self.blocked = False
        self.question: str = self._heed(self._rules.screen(prompt, Place.QUESTION))

    def before(self, request: Json) -> Json:
        """The request that the model may see. Raises Blocked or OverBudget."""
        messages = request.get("messages", [])
        answered = max((at for at, each in enumerate(messages) if each["role"] == "assistant"), default=-1)
        screened = [
            {**message, "content": [self._block(block, at > answered) for block in message["content"]]}
            for at, message in enumerate(messages)
        ]
        request = {**pinned(request, self._governor.manifest), "messages": screened}
        if "system" in request:
            request["system"] = [self._block(block, new=False) for block in request["system"]]
        if self.blocked:
            raise Blocked
        return self._within_budget(self._without_write_tools(request))

    def after(self, response: Json) -> Json:
        """The response that the agent may see: a guardrail's trace holds the very text that it caught."""
        self._failure = None
        tokens_in, tokens_out = tokens_of(response)
        self._tokens_in += tokens_in
        self._tokens_out += tokens_out
        self._governor.budget.spend(self.session, tokens_in + tokens_out)
        uses = [block["toolUse"] for block in content_of(response) if "toolUse" in block]
        for use in uses:
            self._awaited[use["toolUseId"]] = call = {"name": use["name"], "input": use["input"]}
            self._calls.append(call)
        visible = {key: value for key, value in response.items() if key != "trace"}
        if response["stopReason"] in (INTERVENED, "content_filtered"):
            self._fired[GUARDRAIL_RULE] = None
            actions = set(_actions(response.get("trace")))
            if "ANONYMIZED" in actions and "BLOCKED" not in actions:
                visible["stopReason"] = "tool_use" if uses else "end_turn"
            else:
                self.blocked = True
        return visible

    def failed(self, cause: str, *, retryable: bool = False) -> None:
        """Unless a later call succeeds, the reply is this error, whatever the agent makes of it."""
        self._failure = cause, retryable

    def reply(self, answer: Any, *, error: str | None = None) -> Reply:
        error, retryable = self._failure or (error, False)
        if not self.blocked and error is None:
            answer = self._heed(self._rules.screen(answer, Place.ANSWER))
        outcome: Json = {"status": Status.MASKED if self._fired else Status.ANSWERED, "answer": answer}
        if self.blocked:
            outcome = {"status": Status.BLOCKED}
        elif error is not None:
            cause = shortened(self._rules.conceal(error), 2000)
            outcome = {"status": Status.ERROR, "error": cause, "retryable": retryable}
        elif draft := self._drafts.made:
            outcome |= {"status": Status.HUMAN_GO_REQUIRED, "proposal": draft.model_dump(mode="json")}
        return Reply(
            **outcome,
            tool_calls=tuple(
                ToolCall(**{key: self._rules.conceal(value) for key, value in call.items()})
                for call in self._calls
            ),
            usage=Usage(input_tokens=self._tokens_in, output_tokens=self._tokens_out),
            rules_fired=tuple(self._fired),
        )

    def _heed(self, screened: Screened) -> Any:
        self._fired.update(dict.fromkeys(screened.fired))
        self.blocked |= screened.blocked
        return screened.value

    def _block(self, block: Json, new: bool) -> Json:
        """History is sent again with every call. It is masked each time, and counts only when it is new."""
        if "toolResult" in block:
            return {"toolResult": self._tool_result(block["toolResult"], new)}
        screened = self._screened(block)
        safe: Json = self._heed(screened) if new else screened.value
        return safe

    def _tool_result(self, result: Json, new: bool) -> Json:
        result = self._drafts.answered(result, self._awaited.get(result["toolUseId"]) if new else None)
        parts = [self._screened(block, Place.TOOL_RESULT) for block in result.get("content", [])]
        content = [self._heed(part) if new else part.value for part in parts]
        blocked = any(part.blocked for part in parts)
        result = {**result, "content": [{"text": _WITHHELD}] if blocked else content}
        if new and (call := self._awaited.pop(result["toolUseId"], None)):
            call.update(result=value_of(result), failed=result.get("status") == "error")
        return result

    def _screened(self, block: Json, *places: Place) -> Screened:
        match block:
            case {"document": {"format": "csv" | "html" | "md" | "txt", "source": {"bytes": blob}} as file}:
                # Bytes in the agent's process, and base64 on the wire.
                raw = blob if isinstance(blob, bytes) else b64decode(blob)
                screened = self._rules.screen(raw.decode(errors="replace"), *places)
                raw = screened.value.encode() if screened.fired else raw
                source = {"bytes": raw if isinstance(blob, bytes) else b64encode(raw).decode()}
                return screened._replace(value={"document": {**file, "source": source}})
            case (
                {"image": _} | {"video": _} | {"document": {"source": {"bytes": _}}} | {"reasoningContent": _}
            ):
                # Not text, or the model's own words under a signature that any change would break.
                if len(block) == 1:
                    return Screened(block, (), blocked=False)
        # The block's kind is Bedrock's word and not the tool's, so no rule applies to it.
        screened = self._rules.screen(list(block.values()), *places)
        return screened._replace(value=dict(zip(block, screened.value, strict=True)))

    def _without_write_tools(self, request: Json) -> Json:
        offered = request.get("toolConfig", {}).get("tools", [])
        tools = [t for t in offered if t.get("toolSpec", {}).get("name") not in self._governor.write_tools]
        if len(tools) == len(offered):
            return request
        config = request.pop("toolConfig")
        return {**request, "toolConfig": {**config, "tools": tools}} if tools else request

    def _within_budget(self, request: Json) -> Json:
        try:
            left = self._governor.budget.left(self.session)
        except OverBudget as error:
            self.failed(str(error))
            raise
        config = request.get("inferenceConfig", {})
        if left < config.get("maxTokens", _SMALLEST_OUTPUT_LIMIT):
            return {**request, "inferenceConfig": {**config, "maxTokens": left}}
        return request


def _actions(trace: Any) -> Iterator[Any]:
    if isinstance(trace, dict):
        yield trace.get("action")
        trace = list(trace.values())
    if isinstance(trace, list):
        for item in trace:
            yield from _actions(item)
