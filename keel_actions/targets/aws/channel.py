"""Asking an agent on AgentCore."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from botocore import exceptions
from botocore.config import Config
from pydantic import ValidationError

from keel_actions.agent.channel import TransientError
from keel_actions.agent.reply import Reply, Status
from keel_actions.core.text import shortened
from keel_actions.targets.aws.errors import explanation, status_of

CONNECTIONS = 64
# Left to itself botocore gives up after a minute, and then asks the same question twice more.
INVOKE_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 1}, read_timeout=300, max_pool_connections=CONNECTIONS
)
_MAX_REPLY = 8 << 20
_AGENT_FAILED, _NO_SESSIONS_LEFT = 424, 402
_WORTH_ASKING_AGAIN = {_NO_SESSIONS_LEFT, 409, 429, 500, 502, 503, 504}


@dataclass(frozen=True)
class AgentCoreChannel:
    client: Any
    threads: Executor
    runtime_arn: str
    endpoint: str
    bundle: str
    # The endpoint's bundle now, for a failure that does not say whose it is.
    resolve: Callable[[], str | None]

    async def ask(self, prompt: str, session: str) -> Reply:
        return await asyncio.get_running_loop().run_in_executor(self.threads, self._ask, prompt, session)

    def _ask(self, prompt: str, session: str) -> Reply:
        reply = self._invoke(prompt, session)
        bundle = self.resolve() if reply.bundle is None and reply.status is Status.ERROR else reply.bundle
        if bundle != self.bundle:
            error = (
                f"The reply is from the bundle {shortened(str(bundle), 64)}, not from {self.bundle}. Either "
                f"{self.endpoint} has just moved, or the conversation began on older code, which it keeps."
            )
            return Reply(status=Status.ERROR, error=error, bundle=str(bundle))
        return reply.model_copy(update={"bundle": bundle})

    def _invoke(self, prompt: str, session: str) -> Reply:
        try:
            body = self.client.invoke_agent_runtime(
                agentRuntimeArn=self.runtime_arn,
                qualifier=self.endpoint,
                runtimeSessionId=session,
                contentType="application/json",
                accept="application/json",
                payload=json.dumps({"prompt": prompt}).encode(),
            )["response"]
            with closing(body):
                data = body.read(_MAX_REPLY + 1)
        except exceptions.ClientError as error:
            status = status_of(error)
            if status == _AGENT_FAILED:
                return Reply(status=Status.ERROR, error=f"The agent failed on AgentCore: {error}")
            if status in _WORTH_ASKING_AGAIN:
                raise TransientError(str(error), 10 if status == _NO_SESSIONS_LEFT else None) from error
            raise explanation(error, f"ask {self.endpoint}") from error
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
        ) as error:
            raise TransientError(str(error)) from error
        if len(data) > _MAX_REPLY:
            return Reply(status=Status.ERROR, error=f"The reply is over {_MAX_REPLY >> 20} MB.")
        try:
            return Reply.model_validate_json(data)
        except ValidationError as error:
            return Reply(status=Status.ERROR, error=f"The reply is not Keel's: {error.errors()[0]['msg']}")
