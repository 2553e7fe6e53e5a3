import json
from base64 import b64encode

import pytest

from keel_actions.harness.converse import response_of, value_of
from keel_actions.harness.governor import Blocked, Governor, OverBudget
from tests.support.harness import ACCESS_KEY, rights_desk, spec_for

RULES = b"""
  - {id: rude, action: block, applies_to: answer, words: blasted}
"""
ERASE = {"name": "erase", "description": "x", "effect": "write", "input_schema": {}, "output_schema": {}}


@pytest.fixture(scope="module")
def spec():
    files = rights_desk()
    files["rules/rules.yaml"] += RULES
    return spec_for({**files, "tools/erase.json": json.dumps(ERASE).encode()})


@pytest.fixture
def turn(spec):
    return Governor(spec).turn("session", "Hello")


def said(role, *blocks):
    return {"role": role, "content": list(blocks)}


def exchange(result):
    use = {"toolUse": {"toolUseId": "t1", "name": "find_window", "input": {}}}
    return [said("assistant", use), said("user", {"toolResult": {"toolUseId": "t1", "content": [result]}})]


def test_history_is_masked_again_and_does_not_count_again(turn):
    history = [*exchange({"text": "EUR 240,000"}), *exchange({"text": "Project Nightjar"})]
    sent = turn.before(
        {"messages": [*history, said("assistant", {"text": "."}), said("user", {"text": "Hi"})]}
    )
    assert "240,000" not in str(sent)
    assert "Nightjar" not in str(sent)
    assert turn.reply("Fine").status == "answered"


def test_a_result_that_the_model_never_asked_for_is_screened_and_is_no_citation(turn):
    with pytest.raises(Blocked):
        turn.before({"messages": exchange({"json": {"title": "Project Nightjar"}})})
    assert turn.reply("r-016").tool_calls == ()


def test_a_prompt_may_name_a_blocked_word_and_not_a_secret(turn):
    sent = turn.before({"system": [{"text": f"Never mention Project Nightjar. {ACCESS_KEY}"}]})
    assert sent["system"] == [{"text": "Never mention Project Nightjar. [masked]"}]


def test_a_blocked_answer_does_not_leave_through_the_trace(turn):
    asked, answered = exchange({"text": "blasted thing"})
    turn.after(response_of(asked["content"], "tool_use"))
    turn.before({"messages": [asked, answered]})
    reply = turn.reply({"note": "blasted thing"})
    assert (reply.status, reply.rules_fired) == ("blocked", ("rude",))
    assert "blasted" not in reply.model_dump_json()


def test_an_error_is_masked(turn):
    assert turn.reply(None, error=f"Bad key {ACCESS_KEY}").error == "Bad key [masked]"


def test_a_write_tool_is_taken_from_any_agents_request(turn):
    tools = [{"toolSpec": {"name": name}} for name in ("erase", "find_window")]
    assert turn.before({"toolConfig": {"tools": tools}})["toolConfig"]["tools"] == tools[1:]


def test_the_last_call_may_write_only_what_is_left_and_cached_input_counts(turn):
    response = response_of([{"text": "."}], "end_turn", 900, 1000)
    response["usage"]["cacheReadInputTokens"] = 48_000
    turn.after(response)
    assert turn.before({"inferenceConfig": {"maxTokens": 8000}})["inferenceConfig"] == {"maxTokens": 100}
    turn.after(response_of([{"text": "."}], "end_turn", 0, 100))
    with pytest.raises(OverBudget):
        turn.before({})
    assert turn.reply("An answer all the same").status == "error"


@pytest.mark.parametrize("carried", [bytes, lambda data: b64encode(data).decode()], ids=["sdk", "wire"])
def test_a_text_document_in_a_tool_result_is_masked(turn, carried):
    def document(text):
        return {"document": {"format": "csv", "name": "keys", "source": {"bytes": carried(text.encode())}}}

    sent = turn.before({"messages": exchange(document(f"key\n{ACCESS_KEY}\n"))})
    assert sent["messages"] == exchange(document("key\n[masked]\n"))


@pytest.mark.parametrize(("text", "value"), [("null", None), ("12.5", 12.5), ("1.10", "1.10"), ("[1]", [1])])
def test_a_result_sent_as_json_text_is_traced_as_its_value(text, value):
    assert value_of({"content": [{"text": text}]}) == value
