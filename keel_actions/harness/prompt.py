"""What the template's model is told, and how its answer is read."""

import json
import re
from typing import Any

from keel_actions.agent.spec import AgentSpec
from keel_actions.harness.rules import json_in

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def system_prompt(spec: AgentSpec) -> str:
    if spec.answer_schema is None:
        return spec.prompt
    schema = {key: value for key, value in spec.answer_schema.items() if key != "$schema"}
    return (
        f"{spec.prompt.rstrip()}\n\nGive your final answer as one JSON object and nothing else."
        f" It must fit this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
    )


def object_in(text: str) -> Any:
    """The JSON that the text is, or that its only code fence holds; or else the text."""
    fenced = _FENCED.findall(text)
    value = json_in(fenced[0] if len(fenced) == 1 else text)
    return text if isinstance(value, str) else value
