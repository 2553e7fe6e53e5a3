"""Amazon Bedrock."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

from keel_actions.agent.channel import TransientError
from keel_actions.agent.manifest import Manifest
from keel_actions.broker.models import Rejected
from keel_actions.broker.models.codes import MODEL_UNAVAILABLE
from keel_actions.broker.models.wire import retry_after, with_bytes
from keel_actions.core.findings import KeelError
from keel_actions.harness.converse import Json, is_transient, pinned

_CONCURRENT_CALLS = 64
# The gate retries, with its own backoff, and counts each failure.
_CLIENT = Config(retries={"total_max_attempts": 1}, read_timeout=300, max_pool_connections=_CONCURRENT_CALLS)


class Bedrock:
    def __init__(self, manifest: Manifest, url: str | None, session: boto3.Session | None) -> None:
        self.name = manifest.model.invoked_id
        self._manifest = manifest
        self._threads = ThreadPoolExecutor(_CONCURRENT_CALLS)
        try:
            session = session or boto3.Session()
            if session.get_credentials() is None:
                raise self._unavailable("there are no AWS credentials")
            self._client = session.client(
                "bedrock-runtime", manifest.model.region, endpoint_url=url, config=_CLIENT
            )
        except (BotoCoreError, ValueError) as error:
            raise self._unavailable(error) from error

    async def converse(self, request: Json) -> Json:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._converse, request)

    def _converse(self, request: Json) -> Json:
        try:
            response = self._client.converse(**with_bytes(pinned(request, self._manifest)))
        except (BotoCoreError, ClientError) as error:
            raise self._explained(error) from error
        body = {key: value for key, value in response.items() if key != "ResponseMetadata"}
        wire: Json = json.loads(json.dumps(body, default=lambda blob: base64.b64encode(blob).decode()))
        return wire

    def _explained(self, error: Exception) -> Exception:
        answer: Any = getattr(error, "response", None) or {}
        if is_transient(error):
            headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
            return TransientError(str(error), retry_after(headers))
        code = answer.get("Error", {}).get("Code")
        if isinstance(error, ParamValidationError) or code in ("ValidationException", "ModelErrorException"):
            return Rejected(str(error))
        return self._unavailable(error)

    def _unavailable(self, cause: object) -> KeelError:
        return MODEL_UNAVAILABLE.error(
            f"Bedrock's {self.name} cannot be called: {cause}.",
            "Sign in to AWS as a role that may call this model with this guardrail, in"
            f" {self._manifest.model.region}.",
        )
