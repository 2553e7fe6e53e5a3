"""A running agent, as those who ask it see it: a URL, a box, or AgentCore."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from keel_actions.agent.reply import Reply
from keel_actions.core.findings import Finding
from keel_actions.core.model import Model

# Starts the session ids of an eval. What is proposed in one is not stored, so it can never be permitted.
TRIAL_SESSION = "keel-trial-"


class TransientError(Exception):
    """No answer came, and asking again may bring one."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Channel(Protocol):
    async def ask(self, prompt: str, session: str) -> Reply:
        """One turn. A session id has 33 to 256 characters, and turns that share one are a conversation.

        The agent's own failure is a Reply with status error. Raises TransientError, or KeelError when
        no question can succeed, as with missing credentials.
        """


class Setting(Model):
    """How an agent was run: what a reader needs to weigh its results."""

    # script, bedrock, ollama, openai, anthropic, or url. Each has its own history.
    backend: str
    # What answered: a model id, or the script's digest. Observations pool only while it is the same.
    model: str
    isolation: Literal["box", "process", "agentcore", "none"]
    trace: Literal["broker", "self-reported"]

    @property
    def caveats(self) -> list[str]:
        return [
            *["scripted model: proves wiring, not quality"] * (self.backend == "script"),
            *["ran as a plain process, with no box"] * (self.isolation == "process"),
        ]


@dataclass(frozen=True)
class RunningAgent:
    channel: Channel
    setting: Setting
    # The same model with no tools.
    control: Channel | None = None
    # What was seen from outside the agent so far, such as attempts to leave the box.
    witnessed: Callable[[], Sequence[Finding]] = tuple
    # The end of what it has printed, masked.
    printed: Callable[[], str] = str
