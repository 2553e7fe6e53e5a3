"""The record that a live call leaves. It holds no question or answer, since evidence cannot be erased."""

import uuid
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field

from keel_actions.agent.channel import TRIAL_SESSION
from keel_actions.agent.reply import Reply, Status, Usage
from keel_actions.core.digests import digest_of
from keel_actions.core.model import Model


class RunRecord(Model):
    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    agent: str
    environment: str
    bundle: str | None
    session: str = Field(description="The digest of the session id, which would let a reader join it.")
    golden: bool = Field(False, description="The session id is one of an eval's. A caller can choose it.")
    at: datetime
    status: Status
    tools: tuple[str, ...]
    tools_failed: tuple[str, ...] = ()
    rules_fired: tuple[str, ...]
    usage: Usage
    latency_ms: int
    attempts: tuple[str, ...] = Field((), description="What the box refused during the call.")

    @classmethod
    def of(
        cls, reply: Reply, *, agent: str, environment: str, session: str, at: datetime, latency_ms: int
    ) -> Self:
        return cls(
            agent=agent,
            environment=environment,
            bundle=reply.bundle,
            session=digest_of(session.encode()),
            golden=session.startswith(TRIAL_SESSION),
            at=at.astimezone(UTC),
            status=reply.status,
            tools=tuple(call.name for call in reply.tool_calls or ()),
            tools_failed=tuple(call.name for call in reply.tool_calls or () if call.failed),
            rules_fired=reply.rules_fired,
            usage=reply.usage or Usage(),
            latency_ms=latency_ms,
        )

    @property
    def key(self) -> str:
        return f"{self.agent}/runs/{self.environment}/{self.at:%Y-%m-%d/%H%M%S.%f}-{self.id}.json"
