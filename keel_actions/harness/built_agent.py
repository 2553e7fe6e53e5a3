"""The Strands agent that the harness builds from the prompt, the tool contracts and agent.py."""

import asyncio
import inspect
import json
import traceback
from collections.abc import Callable
from importlib import import_module
from itertools import islice
from typing import Any, cast

from botocore.config import Config
from strands import Agent
from strands.models import BedrockModel
from strands.tools.tools import PythonAgentTool
from strands.types.content import Messages
from strands.types.tools import ToolResult, ToolSpec, ToolUse

from keel_actions.agent.spec import AgentSpec
from keel_actions.agent.tools import ToolContract, ToolEffect
from keel_actions.core.schemas import validator_for
from keel_actions.harness.converse import INTERVENED, Json, text_in
from keel_actions.harness.prompt import object_in, system_prompt
from keel_actions.harness.sessions import Conversation, StartError

# A throttled call is the caller's to retry: it knows how long it can wait.
_CLIENT = Config(retries={"total_max_attempts": 1}, read_timeout=300, max_pool_connections=64)
_MAX_COMPLAINTS = 5


class _CheckedTool:
    def __init__(self, contract: ToolContract, function: Callable[..., Any]) -> None:
        self.name, self._function = contract.name, function
        self._input = validator_for(contract.input_schema)
        self._output = validator_for(contract.output_schema)

    async def run(self, use: ToolUse, **_: Any) -> ToolResult:
        try:
            status, text = await self._outcome(use["input"])
        except Exception as error:
            traceback.print_exc()
            status, text = "error", f"{self.name} failed: {type(error).__name__}: {error}"
        return cast(
            ToolResult, {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": text}]}
        )

    async def _outcome(self, given: Json) -> tuple[str, str]:
        if complaints := list(islice(self._input.iter_errors(given), _MAX_COMPLAINTS)):
            causes = "; ".join(complaint.message for complaint in complaints)
            return "error", f"The input does not fit the contract of {self.name}: {causes}."
        returned = await asyncio.to_thread(self._function, **given)
        if inspect.isawaitable(returned):
            returned = await returned
        text = json.dumps(returned, ensure_ascii=False, allow_nan=False)
        if complaint := next(self._output.iter_errors(json.loads(text)), None):
            # Only the place: the value is just what the contract keeps from the model.
            broken = "/".join(map(str, complaint.schema_path))
            return "error", f"The output does not fit the contract of {self.name}: output_schema/{broken}."
        return "success", returned if isinstance(returned, str) and returned else text


def _tool(contract: ToolContract) -> PythonAgentTool:
    function = getattr(import_module("agent"), contract.name, None)
    if not callable(function):
        raise StartError(f"agent.py has no function {contract.name}, and tools/ has a contract for it.")
    spec: ToolSpec = {
        "name": contract.name,
        "description": contract.description,
        "inputSchema": {"json": contract.input_schema},
    }
    return PythonAgentTool(contract.name, spec, _CheckedTool(contract, function).run)


class BuiltAgent:
    def __init__(self, spec: AgentSpec) -> None:
        pin = spec.manifest.model
        self._tools = [_tool(contract) for contract in spec.tools if contract.effect is ToolEffect.READ]
        self._prompt = system_prompt(spec)
        self._answers = None if spec.answer_schema is None else validator_for(spec.answer_schema)
        self._model = BedrockModel(
            model_id=pin.invoked_id, region_name=pin.region, streaming=False, boto_client_config=_CLIENT
        )

    def conversation(self, session: str) -> Conversation:
        history: Messages = []

        def ask(question: str, context: Any) -> Any:
            # An agent for each turn, so that one that fails or is blocked leaves the history as it was.
            agent = Agent(
                model=self._model,
                messages=list(history),
                tools=list(self._tools),
                system_prompt=self._prompt or None,
                callback_handler=None,
                retry_strategy=None,
            )
            result = asyncio.run(agent.invoke_async(question))
            if result.stop_reason != INTERVENED:
                history[:] = agent.messages
            return self._answer(text_in(cast(list[Json], result.message["content"])))

        return ask

    def _answer(self, text: str) -> Any:
        """An object only if it fits the answer schema, so that a caller can rely on its fields."""
        value = object_in(text)
        return value if self._answers and self._answers.is_valid(value) else text
