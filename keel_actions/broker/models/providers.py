"""Ollama, OpenAI-compatible servers and Anthropic, through Strands' providers. None has the guardrail."""

import os
from typing import Any

from strands.event_loop.streaming import process_stream
from strands.models import Model
from strands.types.exceptions import ModelThrottledException

from keel_actions.agent.channel import TransientError
from keel_actions.broker.models import Rejected
from keel_actions.broker.models.codes import MODEL_UNAVAILABLE
from keel_actions.broker.models.wire import retry_after, with_bytes
from keel_actions.core.codes import USAGE
from keel_actions.harness.converse import Json, estimated_tokens, response_of, text_in, tokens_of
from keel_actions.harness.secrets import mask_secrets
from keel_actions.policy.backend import Backend

_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_SETTINGS = {"maxTokens": "max_tokens", "temperature": "temperature", "topP": "top_p"}
_DEFAULT_MAX_TOKENS = 4096
_TIMEOUT = 600
# Each SDK has its own classes, and its own copy of httpx, under the same names.
_TRANSPORT_ERRORS = {"APIConnectionError", "TransportError", "ConnectionError", "TimeoutError"}


def _for_strands(messages: list[Json]) -> Any:
    """A tool result's status is optional to Bedrock, and not to Strands."""
    copied = with_bytes(messages)
    for block in (block for message in copied for block in message["content"]):
        block.get("toolResult", {}).setdefault("status", "success")
    return copied


class Provider:
    def __init__(self, backend: Backend) -> None:
        if backend.model is None:
            raise USAGE.error(
                f"The {backend.kind} backend needs the provider's name for the model.",
                "Give --backend-model NAME, or backend.model in platform.yaml.",
            )
        self.name = backend.model
        self._backend = backend
        variable = _KEYS.get(backend.kind, "")
        self._key = os.environ.get(variable, "").strip()
        if variable and not (self._key or backend.url):
            raise MODEL_UNAVAILABLE.error(
                f"{variable} is not set.", "Set it, or name a server that needs no key with --backend-url."
            )
        self._client = self._open_client()

    def _open_client(self) -> Any:
        url = self._backend.url
        options: Json = {"api_key": self._key or "none", "base_url": url, "max_retries": 0}
        if self._backend.kind == "openai":
            import openai

            return openai.AsyncOpenAI(**options, timeout=_TIMEOUT)
        if self._backend.kind == "anthropic":
            import anthropic

            return anthropic.AsyncAnthropic(**options, timeout=_TIMEOUT)
        import ollama  # noqa: F401  Strands opens this client itself. A missing package should show now.

        return None

    def _model(self, config: Json) -> Model:
        settings = {ours: config[theirs] for theirs, ours in _SETTINGS.items() if theirs in config}
        stop = config.get("stopSequences")
        if self._backend.kind == "openai":
            from strands.models.openai import OpenAIModel

            params = settings | ({"stop": stop} if stop else {})
            return OpenAIModel(self._client, model_id=self.name, params=params)
        if self._backend.kind == "anthropic":
            from strands.models.anthropic import AnthropicModel

            limit = settings.pop("max_tokens", _DEFAULT_MAX_TOKENS)
            params = {"extra_body": settings | ({"stop_sequences": stop} if stop else {})}
            return AnthropicModel(client=self._client, model_id=self.name, max_tokens=limit, params=params)
        from strands.models.ollama import OllamaModel

        return OllamaModel(
            self._backend.url,
            ollama_client_args={"timeout": _TIMEOUT},
            model_id=self.name,
            stop_sequences=stop,
            **settings,
        )

    async def converse(self, request: Json) -> Json:
        tools = request.get("toolConfig", {})
        try:
            chunks = self._model(request.get("inferenceConfig", {})).stream(
                _for_strands(request["messages"]),
                [tool["toolSpec"] for tool in tools.get("tools", []) if "toolSpec" in tool] or None,
                text_in(request.get("system", [])) or None,
                tool_choice=tools.get("toolChoice"),
            )
            events = [event async for event in process_stream(chunks)]
        except Exception as error:
            raise self._explained(error) from error
        stop_reason, message, usage, _ = events[-1]["stop"]
        content = [block for block in message["content"] if "reasoningContent" not in block]
        tokens_in, tokens_out = tokens_of({"usage": usage})
        # Some servers count nothing, and the budget must still end a loop.
        counted = tokens_in or estimated_tokens(request), tokens_out or estimated_tokens(content)
        return response_of(content, stop_reason, *counted)

    def _explained(self, error: Exception) -> Exception:
        cause = error.__cause__ if isinstance(error, ModelThrottledException) else error
        said = mask_secrets(f"{self._backend.kind}: {error}", filter(None, [self._key]))
        status = getattr(cause, "status_code", 0)
        in_transport = any(kind.__name__ in _TRANSPORT_ERRORS for kind in type(error).__mro__)
        if cause is not error or in_transport or status in (408, 429) or status >= 500:
            return TransientError(said, retry_after(getattr(getattr(cause, "response", None), "headers", {})))
        if status in (401, 402, 403, 404):
            return MODEL_UNAVAILABLE.error(
                f"{self.name} cannot be called. {said}", "Check the model's name, the address and the key."
            )
        return Rejected(said)
