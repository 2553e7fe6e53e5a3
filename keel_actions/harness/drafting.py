"""Gives the model a drafting tool for each write tool, beneath whichever framework the agent uses.

The framework never sees these tools or their calls, so it has nothing that it could run.
"""

import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from keel_actions.agent.spec import AgentSpec
from keel_actions.agent.tools import ToolEffect
from keel_actions.core.digests import digest_of_json
from keel_actions.harness.converse import Json, content_of
from keel_actions.harness.sessions import StartError
from keel_actions.harness.tool_code import load_code, read_state
from keel_actions.harness.write_tools import WriteTool, write_tools_of

_ONLY_PROPOSES = "This only proposes it, and changes nothing: a person decides."
_NOT_RUN = "This was not run, since it came together with a proposal. Call it again if you still need it."


def _offer(tool: WriteTool) -> Json:
    contract = tool.contract
    return {
        "toolSpec": {
            "name": contract.drafting_name,
            "description": f"{contract.description} {_ONLY_PROPOSES}",
            "inputSchema": {"json": contract.input_schema},
        }
    }


class Drafting:
    """For one question. It only reads the state; the governor decides whether a draft stands."""

    def __init__(self, tools: Mapping[str, WriteTool], code: Mapping[str, ModuleType]) -> None:
        self._tools, self._code = tools, code
        # The messages that the framework last sent, and those with the drafting that followed them.
        self._known: tuple[list[Json], list[Json]] = [], []

    def converse(self, call_model: Callable[[Json], Json], request: Json) -> Json:
        if not self._tools:
            return call_model(request)
        config, sent = request.get("toolConfig", {}), list(request.get("messages", []))
        own = [t for t in config.get("tools", []) if t.get("toolSpec", {}).get("name") not in self._tools]
        offered = [*own, *map(_offer, dict.fromkeys(self._tools.values()))]
        request = {**request, "toolConfig": {**config, "tools": offered}}
        before, drafted = self._known
        messages = drafted + sent[len(before) :] if sent[: len(before)] == before else sent
        # The token budget ends a model that never stops proposing.
        while True:
            response = call_model({**request, "messages": messages})
            uses = [block["toolUse"] for block in content_of(response) if "toolUse" in block]
            if not any(use["name"] in self._tools for use in uses):
                return response
            results = {"role": "user", "content": [{"toolResult": self._result(use)} for use in uses]}
            messages = [*messages, response["output"]["message"], results]
            self._known = sent, messages

    def _result(self, use: Json) -> Json:
        tool = self._tools.get(use["name"])
        outcome = self._stamp(tool, use["input"]) if tool else _NOT_RUN
        status, kind = ("error", "text") if isinstance(outcome, str) else ("success", "json")
        return {"toolUseId": use["toolUseId"], "status": status, "content": [{kind: outcome}]}

    def _stamp(self, tool: WriteTool, arguments: Any) -> Json | str:
        if misfit := tool.misfit(arguments):
            return misfit
        try:
            state = read_state(self._code[tool.name], arguments[tool.terms.target])
        except Exception as error:
            traceback.print_exc()
            return f"The state could not be read: {type(error).__name__}: {error}"
        return tool.broken_by(state) or {"version": str(state["version"]), "digest": digest_of_json(state)}


def drafter(spec: AgentSpec, team: Path) -> Callable[[], Drafting]:
    code = {}
    for contract in spec.tools:
        if contract.effect is ToolEffect.WRITE and contract.write:
            if not (team / contract.code_path).is_file():
                raise StartError(f"There is no {contract.code_path}, and tools/ has a contract for it.")
            code[contract.name] = load_code(team / contract.code_path)
    return partial(Drafting, write_tools_of(spec), code)
