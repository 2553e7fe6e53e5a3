"""Each real backend, through its own SDK, against a loopback server that speaks its wire format."""

import asyncio
import base64
import json

import pytest

from keel_actions.agent.channel import TransientError
from keel_actions.broker.models import Rejected, open_model
from keel_actions.core.findings import KeelError
from keel_actions.harness.converse import content_of, response_of, text_of, tokens_of
from keel_actions.policy.backend import Backend
from tests.support.harness import free_port, rights_desk, serving, spec_for

KINDS = ["bedrock", "ollama", "openai", "anthropic"]
KEY = "made-up-provider-key"
GIVEN = {"title": "Salt Harbour"}
TOOL = {"name": "find", "description": "Finds.", "inputSchema": {"json": {"type": "object"}}}
REQUEST = {
    "system": [{"text": "Be brief."}],
    "messages": [{"role": "user", "content": [{"text": "Is it free?"}]}],
    "toolConfig": {"tools": [{"toolSpec": TOOL}]},
    "inferenceConfig": {"maxTokens": 321},
}
EVENTS = {"Content-Type": "text/event-stream"}


def bedrock(calls):
    block = {"toolUse": {"toolUseId": "t1", "name": "find", "input": GIVEN}} if calls else {"text": "Yes."}
    return 200, response_of([block], "tool_use" if calls else "end_turn", 11, 7)


def ollama(calls):
    said = (
        {"tool_calls": [{"function": {"name": "find", "arguments": GIVEN}}]} if calls else {"content": "Yes."}
    )
    done = {"done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7, "total_duration": 1000}
    lines = [
        {"model": "tiny", "message": {"role": "assistant", "content": "", **said}, "done": False},
        {"model": "tiny", "message": {"role": "assistant", "content": ""}, "done": True, **done},
    ]
    return 200, "\n".join(map(json.dumps, lines)).encode()


def openai(calls):
    function = {"name": "find", "arguments": json.dumps(GIVEN)}
    call = {"index": 0, "id": "t1", "type": "function", "function": function}
    chunks = [
        {"choices": [{"index": 0, "delta": {"tool_calls": [call]} if calls else {"content": "Yes."}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}},
    ]
    common = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "tiny"}
    data = [*(json.dumps(common | chunk) for chunk in chunks), "[DONE]"]
    return 200, "".join(f"data: {each}\n\n" for each in data).encode(), EVENTS


def anthropic(calls):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Yes."}
    if calls:
        block = {"type": "tool_use", "id": "t1", "name": "find", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(GIVEN)}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "tiny", "content": []}
    ending = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    events = {
        "message_start": {"message": {**message, "usage": {"input_tokens": 11, "output_tokens": 1}}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": {"output_tokens": 7}},
        "message_stop": {},
    }
    stream = (
        f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items()
    )
    return 200, "".join(stream).encode(), EVENTS


@pytest.fixture(scope="module")
def spec():
    return spec_for(rights_desk())


@pytest.fixture(autouse=True)
def credentials(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)


def failure(kind, spec, url):
    with pytest.raises((TransientError, KeelError, Rejected)) as caught:
        asyncio.run(open_model(Backend(kind=kind, url=url, model="tiny"), spec, b"").converse(REQUEST))
    return caught.value


@pytest.mark.parametrize("kind", KINDS)
def test_a_tool_call_and_its_result_make_the_round_trip(kind, spec):
    async def exchange(model):
        first = await model.converse(REQUEST)
        result = {"toolUseId": content_of(first)[-1]["toolUse"]["toolUseId"], "content": [{"text": "r-016"}]}
        later = [first["output"]["message"], {"role": "user", "content": [{"toolResult": result}]}]
        return first, await model.converse({**REQUEST, "messages": [*REQUEST["messages"], *later]})

    with serving(lambda seen: globals()[kind](calls=b"r-016" not in seen.body)) as server:
        model = open_model(Backend(kind=kind, url=server.url, model="tiny"), spec, None)
        first, second = json.loads(json.dumps(asyncio.run(exchange(model))))

    use = content_of(first)[-1]["toolUse"]
    assert (first["stopReason"], use["name"], use["input"]) == ("tool_use", "find", GIVEN)
    assert (second["stopReason"], text_of(second), tokens_of(second)) == ("end_turn", "Yes.", (11, 7))
    sent = server.seen[0]
    assert all(word in sent.body for word in (b"Be brief.", b"Is it free?", b"Finds.", b"321"))
    assert kind == "ollama" or KEY in str(sent.headers)
    assert model.name == (spec.manifest.model.profile if kind == "bedrock" else sent.json["model"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("status", "code", "raised"),
    [
        (429, "ThrottlingException", TransientError),
        (503, "ServiceUnavailableException", TransientError),
        (403, "AccessDeniedException", KeelError),
        (400, "ValidationException", Rejected),
    ],
)
def test_a_refusal_is_told_by_what_can_be_done_about_it(kind, spec, status, code, raised):
    headers = {"X-Amzn-ErrorType": code, "Retry-After": "7"}
    body = {"bedrock": {"message": "No."}, "ollama": {"error": "No."}}.get(
        kind, {"error": {"message": "No."}}
    )
    with serving(lambda _: (status, body, headers)) as server:
        error = failure(kind, spec, server.url)
    assert (type(error), len(server.seen)) == (raised, 1)
    # Ollama's client drops the headers.
    if raised is TransientError and kind != "ollama":
        assert error.retry_after == 7


@pytest.mark.parametrize("kind", KINDS)
def test_a_server_that_is_down_is_transient(kind, spec):
    assert type(failure(kind, spec, f"http://127.0.0.1:{free_port()}")) is TransientError


def test_a_key_that_the_provider_echoes_is_masked(spec):
    with serving(lambda _: (401, {"error": {"message": f"Bad key {KEY}"}})) as server:
        assert "Bad key [masked]" in str(failure("openai", spec, server.url))


@pytest.mark.parametrize("kind", ["bedrock", "openai", "anthropic"])
def test_missing_credentials_are_unmeasured_and_the_script_is_no_fallback(kind, spec, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(KeelError) as caught:
        open_model(Backend(kind=kind, model="tiny"), spec, rights_desk()["offline-model.yaml"])
    assert caught.value.findings[0].nature.value == "UNMEASURED"


def test_bedrock_gets_the_pins_and_an_images_own_bytes(spec):
    image = {"image": {"format": "png", "source": {"bytes": base64.b64encode(b"\x89PNG").decode()}}}
    with serving(lambda _: bedrock(calls=False)) as server:
        model = open_model(Backend(kind="bedrock", url=server.url), spec, None)
        asyncio.run(model.converse({"modelId": "other", "messages": [{"role": "user", "content": [image]}]}))
    (sent,) = server.seen
    assert sent.path == "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/converse"
    assert sent.json["guardrailConfig"]["guardrailIdentifier"] == "keelbaseline"
    assert sent.json["messages"][0]["content"] == [image]
