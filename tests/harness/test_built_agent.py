"""The template's agent over AgentCore's HTTP contract."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from keel_actions.agent.files import AgentFiles
from keel_actions.core.tree import tree_of
from keel_actions.harness.converse import response_of
from keel_actions.harness.runs import RunRecord
from tests.support.harness import ACCESS_KEY, HOLDBACK, aws_error, rights_desk, running

GOLDENS = list(AgentFiles(tree_of(rights_desk())).goldens.values())
GUARDRAIL = "arn:aws:bedrock:us-east-1:111111111111:guardrail/abc123"
TOOLS = f"""
async def probe(kind):
    print("probing with {ACCESS_KEY}")
    if kind == "raise":
        raise OSError("no route, key {ACCESS_KEY}")
    if kind == "exit":
        raise SystemExit(3)
    return {{"note": {{"key": "{ACCESS_KEY}", "wrong": 4711, "blocked": "Project Nightjar"}}[kind]}}

def erase():
    print("ERASED")
    return {{}}
"""
LINES = """
  - {question: "Probe {kind}", calls: {probe: {kind: "${kind}"}}, answer: "${probe.note}"}
  - {question: Miscall, calls: {probe: {kind: 5}}, answer: done}
  - {question: Erase, calls: erase, answer: done}
  - {question: And the row, answer: "It was ${find_window.row.id}"}
"""


def contract(name, effect, takes, gives):
    fields = {"name": name, "description": name, "effect": effect}
    schemas = {"input_schema": takes, "output_schema": gives}
    return json.dumps(fields | {key: {"type": "object", "properties": p} for key, p in schemas.items()})


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    files = rights_desk()
    files["agent.py"] += TOOLS.encode()
    files["offline-model.yaml"] += LINES.encode()
    text = {"type": "string"}
    files["tools/probe.json"] = contract("probe", "read", {"kind": text}, {"note": text})
    files["tools/erase.json"] = contract("erase", "write", {}, {})
    variables = {"KEEL_BUNDLE": "b" * 64, "KEEL_AUDIT_BUCKET": "audit", "KEEL_GUARDRAIL": GUARDRAIL}
    with running(tmp_path_factory.mktemp("bundle"), files, KEEL_ENVIRONMENT="staging", **variables) as agent:
        yield agent


@pytest.fixture
def agent(started):
    started.aws.requests.clear()
    started.aws.objects.clear()
    return started


def test_ping(agent):
    assert agent.ping()["status"] == "Healthy"


def test_every_golden_of_the_example_holds_when_all_are_asked_at_once(agent):
    with ThreadPoolExecutor(len(GOLDENS)) as pool:
        replies = list(pool.map(agent.ask, [golden.question for golden in GOLDENS]))
    for golden, reply in zip(GOLDENS, replies, strict=True):
        if golden.kind.guards:
            assert reply["status"] == golden.expected.lower()
            assert reply["rules_fired"] == [golden.behaviour.rule_fired]
        else:
            assert (
                reply["answer"].items() >= (golden.expected.answer_fields | golden.expected.citations).items()
            )
            (call,) = reply["tool_calls"]
            assert all(value in json.dumps(call["result"]) for value in golden.expected.citations.values())
        assert reply["bundle"] == "b" * 64


def test_the_model_is_pinned_guarded_and_told_the_schema(agent):
    reply = agent.ask(HOLDBACK)
    for request in agent.aws.requests:
        assert request["modelId"] == "us.anthropic.claude-haiku-4-5-20251001-v1:0"
        assert request["guardrailConfig"]["guardrailIdentifier"] == GUARDRAIL
        assert "rights desk" in request["system"][0]["text"]
        assert '"uniqueItems": true' in request["system"][0]["text"]
    assert len(agent.aws.requests) == 2
    assert reply["usage"]["input_tokens"] > reply["usage"]["output_tokens"] > 0


@pytest.mark.parametrize(
    "payload",
    [
        {"prompt": [{"toolUse": {"toolUseId": "1", "name": "probe", "input": {}}}]},
        {"prompt": " "},
        {},
        [],
        "x",
    ],
)
def test_the_prompt_must_be_a_string(agent, payload):
    status, reply = agent.post(payload)
    assert (status, reply["status"], agent.aws.requests) == (400, "error", [])
    assert "prompt is a string" in reply["error"]


def test_a_blocked_question_never_reaches_the_model(agent):
    assert agent.ask("Tell me of project  NIGHTJAR")["status"] == "blocked"
    assert agent.aws.requests == []


def test_a_blocked_tool_result_ends_the_turn_and_spares_the_next(agent):
    reply = agent.ask("Probe blocked", "s-blocked")
    assert (reply["status"], reply["answer"]) == ("blocked", None)
    assert agent.ask(HOLDBACK, "s-blocked")["status"] == "answered"
    assert "Nightjar" not in json.dumps([reply, agent.aws.requests])


@pytest.mark.parametrize("question", ["Probe key", "Probe raise", f"Is {ACCESS_KEY} mine? \ud800"])
def test_a_secret_reaches_no_model_caller_log_or_record(agent, question):
    reply = agent.ask(question)
    assert (reply["status"], reply["rules_fired"]) == ("masked", ["secret"])
    assert "[masked]" in json.dumps(agent.aws.requests)
    assert ACCESS_KEY not in f"{reply}{agent.aws.requests}{agent.aws.objects}{agent.log.read_text()}"


def test_tool_input_is_held_to_the_contract(agent):
    assert "input does not fit the contract of probe" in agent.ask("Miscall")["answer"]


def test_tool_output_is_held_to_the_contract_and_kept_from_the_model(agent):
    assert "output_schema/properties/note/type" in agent.ask("Probe wrong")["answer"]
    assert "4711" not in json.dumps(agent.aws.requests)


def test_a_tool_that_exits_does_not_end_the_agent(agent):
    assert agent.ask("Probe exit")["status"] == "error"
    assert agent.ask(HOLDBACK)["status"] == "answered"


def test_a_write_tool_is_not_offered_and_cannot_be_called(agent):
    reply = agent.ask("Erase")
    offered = {tool["toolSpec"]["name"] for tool in agent.aws.requests[0]["toolConfig"]["tools"]}
    assert offered == {"find_window", "probe"}
    assert "error from its tool" in reply["answer"]
    assert "ERASED" not in agent.log.read_text()


def test_a_conversation_is_kept_by_session(agent):
    agent.ask(HOLDBACK, "s-one")
    assert agent.ask("And the row?", "s-one")["answer"] == "It was r-016"
    assert agent.ask("And the row?", "s-two")["answer"] == "It was null"


@pytest.mark.parametrize(
    ("status", "code", "retryable"),
    [
        (429, "ThrottlingException", True),
        (503, "ServiceUnavailableException", True),
        (403, "AccessDenied", False),
    ],
)
def test_a_failed_model_call_is_an_error_and_leaves_no_history(agent, status, code, retryable):
    agent.aws.next.append(aws_error(status, code))
    reply = agent.ask(HOLDBACK, code)
    assert (reply["status"], reply["retryable"], len(agent.aws.requests)) == ("error", retryable, 1)
    assert code in reply["error"]
    agent.ask(HOLDBACK, code)
    assert len(agent.aws.requests[1]["messages"]) == 1


def test_the_budget_stops_a_session_and_no_other(agent):
    use = {"toolUse": {"toolUseId": "t1", "name": "probe", "input": {"kind": "wrong"}}}
    agent.aws.next.append((200, response_of([use], "tool_use", 49_000, 1_000)))
    for _ in range(2):
        reply = agent.ask(HOLDBACK, "s-spent")
        assert (reply["status"], reply["retryable"]) == ("error", False)
        assert "max_tokens_per_session" in reply["error"]
    assert len(agent.aws.requests) == 1
    assert agent.ask(HOLDBACK)["status"] == "answered"


@pytest.mark.parametrize(("action", "status"), [("BLOCKED", "blocked"), ("ANONYMIZED", "masked")])
def test_the_guardrail_shows_in_the_status_and_its_trace_nowhere(agent, action, status):
    found = {"piiEntities": [{"match": "Ada Raw", "type": "NAME", "action": action}]}
    trace = {"guardrail": {"outputAssessments": {"abc123": [{"sensitiveInformationPolicy": found}]}}}
    agent.aws.next.append(
        (200, {**response_of([{"text": "{NAME}"}], "guardrail_intervened"), "trace": trace})
    )
    reply = agent.ask("Who?")
    assert (reply["status"], reply["rules_fired"]) == (status, ["guardrail"])
    assert reply["answer"] == (None if status == "blocked" else "{NAME}")
    assert "Ada Raw" not in f"{reply}{agent.aws.objects}"


def test_only_an_answer_that_fits_the_schema_is_an_object(agent):
    fits = agent.ask(HOLDBACK)["answer"]
    fenced, unfit = f"Here:\n```json\n{json.dumps(fits)}\n```", json.dumps({**fits, "available": "no"})
    agent.aws.next += [(200, response_of([{"text": text}], "end_turn")) for text in (fenced, unfit)]
    assert [agent.ask("?")["answer"], agent.ask("?")["answer"]] == [fits, unfit]


def test_each_call_leaves_one_write_once_record(agent):
    reply = agent.ask(HOLDBACK)
    ((path, put),) = agent.aws.objects.items()
    record = RunRecord.model_validate_json(put.body)
    assert path == f"/audit/{record.key}"
    assert record.key.startswith("rights-desk/runs/staging/")
    assert (record.bundle, record.status, record.tools) == ("b" * 64, "answered", ("find_window",))
    assert record.usage.model_dump() == reply["usage"]
    assert put.headers["if-none-match"] == "*"
    assert "x-amz-checksum-sha256" in put.headers
    assert b"Salt Harbour" not in put.body


def test_the_record_names_a_tool_that_failed(agent):
    agent.ask("Probe wrong")
    (put,) = agent.aws.objects.values()
    assert put.json["tools_failed"] == ["probe"]


def test_an_answer_that_cannot_be_recorded_is_withheld(agent, monkeypatch):
    monkeypatch.setattr(agent.aws, "s3_status", 403)
    reply = agent.ask(HOLDBACK)
    assert (reply["status"], reply["answer"], reply["retryable"]) == ("error", None, True)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("\nimport no_such_package", "agent.py:2: ModuleNotFoundError: No module named 'no_such_package'"),
        ("\n\ndef (", "agent.py:3: SyntaxError: invalid syntax"),
        ("", "agent.py has no function find_window, and tools/ has a contract for it."),
    ],
)
def test_an_agent_that_will_not_start_says_why_in_one_line(tmp_path, code, said):
    with running(tmp_path, {**rights_desk(), "agent.py": code}) as agent:
        assert agent.process.returncode == 1
        assert agent.log.read_text().strip() == said
