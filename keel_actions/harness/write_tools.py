"""What a write tool's contract says of arguments and states. It runs none of the tool's code."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from keel_actions.agent.spec import AgentSpec
from keel_actions.agent.tools import ToolContract, ToolEffect, WriteTerms
from keel_actions.core.digests import canonical
from keel_actions.core.schemas import validator_for
from keel_actions.core.text import shortened
from keel_actions.core.values import same
from keel_actions.harness.rules import Rulebook
from keel_actions.harness.secrets import MASK

ARGUMENT = re.compile(r"\$\{(.*)\}")
# A person must read them all before signing.
MAX_ARGUMENTS = 16_000
_MAX_COMPLAINTS = 5


class WriteTool:
    def __init__(self, contract: ToolContract, terms: WriteTerms) -> None:
        self.contract, self.terms, self.name = contract, terms, contract.name
        self._input, self._state = validator_for(contract.input_schema), validator_for(contract.output_schema)

    def misfit(self, arguments: Any) -> str | None:
        if complaints := list(islice(self._input.iter_errors(arguments), _MAX_COMPLAINTS)):
            causes = "; ".join(shortened(complaint.message) for complaint in complaints)
            return f"The arguments do not fit the contract of {self.name}: {causes}."
        if not (isinstance(arguments, dict) and isinstance(arguments.get(self.terms.target), str)):
            return f"The argument {self.terms.target} must name the target."
        if len(canonical(arguments)) > MAX_ARGUMENTS:
            return f"The arguments are longer than {MAX_ARGUMENTS:,} characters."
        return None

    def objection(self, arguments: Any, rules: Rulebook) -> str | None:
        """Why this call cannot be proposed. With a mask in it, the mask itself would be written."""
        if MASK.encode() in canonical(arguments) or not same(rules.conceal(arguments), arguments):
            return "The arguments hold a secret, or text that a rule masks."
        return self.misfit(arguments)

    def broken_by(self, state: Any) -> str | None:
        """Only the place: the value may be just what the contract keeps back."""
        if complaint := next(self._state.iter_errors(state), None):
            place = "/".join(map(str, complaint.schema_path))
            return f"The state does not fit the contract of {self.name}: output_schema/{place}."
        if not (isinstance(state, dict) and type(state.get("version")) in (str, int)):
            return f"The state that {self.name} read has no version, as text or a whole number."
        return None

    def expected(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {field: _filled(value, arguments) for field, value in self.terms.postcondition.items()}

    def unmet(self, arguments: Mapping[str, Any], state: Mapping[str, Any]) -> list[str]:
        """The fields of the postcondition that this state does not have."""
        wanted = self.expected(arguments).items()
        return [field for field, value in wanted if field not in state or not same(state[field], value)]


def _filled(value: Any, arguments: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, arguments) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, arguments) for item in value]
    named = isinstance(value, str) and ARGUMENT.fullmatch(value)
    return arguments.get(named[1]) if named else value


def write_tools_of(spec: AgentSpec) -> dict[str, WriteTool]:
    """By each name that a model may call them by: to call the tool itself is only to propose it too."""
    tools = [
        WriteTool(tool, tool.write) for tool in spec.tools if tool.write and tool.effect is ToolEffect.WRITE
    ]
    return {name: tool for tool in tools for name in (tool.name, tool.contract.drafting_name)}
