"""InvokeModel with Anthropic's Messages body, carried out as Converse so that one set of rules covers it."""

import base64
import io
import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from botocore.response import StreamingBody

from keel_actions.harness.converse import INTERVENED, Json, content_of, tokens_of

_SETTINGS = {
    "max_tokens": "maxTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "stop_sequences": "stopSequences",
}


class Unsupported(Exception):
    """A call that cannot be governed, and so is not made."""


class Events(list[Json]):
    """What callers use of botocore's EventStream."""

    def close(self) -> None:
        pass


def invoke_model(converse: Callable[[Json], Json], parameters: Json, *, streamed: bool) -> Json:
    raw = parameters["body"]
    response = converse(_request(json.loads(raw.read() if hasattr(raw, "read") else raw)))
    tokens_in, tokens_out = tokens_of(response)
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": parameters["modelId"],
        "content": [_from_converse(block) for block in content_of(response)],
        "stop_reason": "end_turn" if response["stopReason"] == INTERVENED else response["stopReason"],
        "stop_sequence": None,
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }
    body: Any
    if streamed:
        body = Events({"chunk": {"bytes": json.dumps(event).encode()}} for event in _events(message))
    else:
        data = json.dumps(message).encode()
        body = StreamingBody(io.BytesIO(data), len(data))
    counts = {"x-amzn-bedrock-input-token-count": tokens_in, "x-amzn-bedrock-output-token-count": tokens_out}
    metadata = {"HTTPStatusCode": 200, "HTTPHeaders": {name: str(count) for name, count in counts.items()}}
    return {"body": body, "contentType": "application/json", "ResponseMetadata": metadata}


def _request(body: Json) -> Json:
    if body.pop("anthropic_version", None) is None or "messages" not in body:
        raise Unsupported("Keel can apply its rules to InvokeModel only with a Messages body. Call Converse.")
    request: Json = {
        "messages": [{"role": m["role"], "content": _blocks(m["content"])} for m in body.pop("messages")],
        "inferenceConfig": {ours: body.pop(theirs) for theirs, ours in _SETTINGS.items() if theirs in body},
    }
    if system := body.pop("system", None):
        request["system"] = _blocks(system)
    if tools := body.pop("tools", None):
        request["toolConfig"] = {"tools": [_tool(tool) for tool in tools]}
        if choice := body.pop("tool_choice", None):
            named = {"name": choice["name"]} if "name" in choice else {}
            request["toolConfig"]["toolChoice"] = {choice["type"]: named}
    return {**request, "additionalModelRequestFields": body} if body else request


def _tool(tool: Json) -> Json:
    described = {"description": tool["description"]} if tool.get("description") else {}
    return {"toolSpec": {"name": tool["name"], "inputSchema": {"json": tool["input_schema"]}, **described}}


def _blocks(content: str | Iterable[Json]) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else [_to_converse(block) for block in content]


def _to_converse(block: Json) -> Json:
    match block:
        case {"type": "text", "text": text}:
            return {"text": text}
        case {"type": "tool_use", "id": use, "name": name, "input": given}:
            return {"toolUse": {"toolUseId": use, "name": name, "input": given}}
        case {"type": "tool_result", "tool_use_id": use}:
            status = "error" if block.get("is_error") else "success"
            content = _blocks(block.get("content", []))
            return {"toolResult": {"toolUseId": use, "content": content, "status": status}}
        case {"type": "image", "source": {"media_type": kind, "data": data}}:
            return {"image": {"format": kind.split("/")[-1], "source": {"bytes": base64.b64decode(data)}}}
        case {"type": "thinking", "thinking": text, "signature": signature}:
            return {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}
    raise Unsupported(f"Keel cannot carry a {block.get('type')} block through InvokeModel. Call Converse.")


def _from_converse(block: Json) -> Json:
    match block:
        case {"text": text}:
            return {"type": "text", "text": text}
        case {"toolUse": use}:
            return {"type": "tool_use", "id": use["toolUseId"], "name": use["name"], "input": use["input"]}
        case {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}:
            return {"type": "thinking", "thinking": text, "signature": signature}
    raise Unsupported(f"Keel cannot carry a {next(iter(block))} block through InvokeModel. Call Converse.")


def _events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        emptied, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **emptied}}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a block starts without, and the deltas that bring them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    fields = [name for name in block if name != "type"]
    return dict.fromkeys(fields, ""), [{"type": f"{name}_delta", name: block[name]} for name in fields]
