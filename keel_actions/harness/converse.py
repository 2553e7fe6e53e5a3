"""The shapes of Bedrock's Converse API."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from keel_actions.agent.manifest import Manifest
from keel_actions.harness.rules import json_in

Json = dict[str, Any]

SESSION_HEADER = "X-Keel-Session"
INTERVENED = "guardrail_intervened"

# Only what reads back as it was written, since text such as 007 or 1.10 may be an id.
_SCALAR = re.compile(r"null|true|false|-?(0|[1-9][0-9]{0,9})(\.[0-9]{0,3}[1-9])?")


def pinned(request: Json, manifest: Manifest) -> Json:
    # Only the guardrail's trace tells a mask from a block.
    guardrail = {
        "guardrailIdentifier": manifest.guardrail.id,
        "guardrailVersion": manifest.guardrail.version,
        "trace": "enabled",
    }
    return {**request, "modelId": manifest.model.invoked_id, "guardrailConfig": guardrail}


def is_transient(error: Exception) -> bool:
    """Whether the call that raised this botocore error may succeed if it is made again."""
    from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

    if isinstance(error, ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status in (408, 429) or status >= 500
    return isinstance(error, ConnectionError | HTTPClientError)


def response_of(content: Sequence[Json], stop_reason: str, tokens_in: int = 0, tokens_out: int = 0) -> Json:
    usage = {"inputTokens": tokens_in, "outputTokens": tokens_out, "totalTokens": tokens_in + tokens_out}
    return {
        "output": {"message": {"role": "assistant", "content": list(content)}},
        "stopReason": stop_reason,
        "usage": usage,
        "metrics": {"latencyMs": 0},
    }


def estimated_tokens(value: Any) -> int:
    return len(json.dumps(value, default=lambda _: "", ensure_ascii=False)) // 4 + 1


def tokens_of(response: Json) -> tuple[int, int]:
    """In and out. Bedrock counts cached input apart from the rest."""
    usage = response.get("usage", {})
    read = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    return sum(usage.get(kind, 0) for kind in read), usage.get("outputTokens", 0)


def content_of(response: Json) -> list[Json]:
    content: list[Json] = response["output"]["message"]["content"]
    return content


def text_in(content: Sequence[Json]) -> str:
    return "\n".join(block["text"] for block in content if "text" in block)


def text_of(response: Json) -> str:
    return text_in(content_of(response))


def value_of(tool_result: Json) -> Any:
    """What the tool returned. Most frameworks send an object as its JSON text."""
    blocks = [block for block in tool_result.get("content", []) if "json" in block or "text" in block]
    values = [block["json"] if "json" in block else _spelt(block["text"]) for block in blocks]
    return values[0] if len(values) == 1 else values


def _spelt(text: str) -> Any:
    return json.loads(text) if _SCALAR.fullmatch(text) else json_in(text)


def stream_events(response: Json) -> Iterator[Json]:
    """A whole response as ConverseStream sends it. Rules need the whole, so nothing truly streams."""
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(content_of(response)):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield {"contentBlockStart": {"start": start, **place}}
        for delta in _deltas(block):
            yield {"contentBlockDelta": {"delta": delta, **place}}
        yield {"contentBlockStop": place}
    yield {"messageStop": {"stopReason": response["stopReason"]}}
    yield {"metadata": {"usage": response["usage"], "metrics": response.get("metrics", {"latencyMs": 0})}}


def _deltas(block: Json) -> list[Json]:
    match block:
        case {"toolUse": use}:
            return [{"toolUse": {"input": json.dumps(use["input"])}}]
        case {"reasoningContent": {"reasoningText": reasoning}}:
            return [{"reasoningContent": {key: value}} for key, value in reasoning.items()]
        case {"citationsContent": cited}:
            return [{"text": text_in(cited["content"])}, *({"citation": c} for c in cited["citations"])]
    return [block]
