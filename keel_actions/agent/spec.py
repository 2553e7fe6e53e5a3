"""keel.json: all that the harness and the broker need to know of an agent, fixed when its bundle is built."""

from typing import Any, Literal

from keel_actions.agent.manifest import Manifest
from keel_actions.agent.rules import Rule
from keel_actions.agent.tools import ToolContract
from keel_actions.core.model import Model

# A bundle's layout. Dependencies lie at its root, as AgentCore wants, beside these.
SPEC_FILE = "keel.json"
ENTRY_FILE = "keel_main.py"
TEAM_FOLDER = "keel_agent"
# A bundle of its own inside the bundle, with the write tools' code and nothing else of the team's.
EXECUTOR_FILE = "keel-executor.zip"


class AgentSpec(Model):
    format: Literal[1] = 1
    manifest: Manifest
    prompt: str
    # The platform's rules, then the team's.
    rules: tuple[Rule, ...]
    tools: tuple[ToolContract, ...]
    answer_schema: dict[str, Any] | None
    # The digest of EXECUTOR_FILE, if there are write tools.
    executor: str | None = None
