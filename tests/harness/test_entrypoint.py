"""Agents that know nothing of Keel."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from keel_actions.harness.entrypoint import EntrypointAgent
from keel_actions.harness.sessions import Sessions, StartError
from tests.support.harness import ACCESS_KEY, aws_error, rights_desk, running

APP = f'''
import json, os, threading
import boto3
from bedrock_agentcore import BedrockAgentCoreApp
from strands import Agent, tool

app = BedrockAgentCoreApp()
bedrock = boto3.client("bedrock-runtime")

def look_up(what):
    notes = {{"key": "{ACCESS_KEY}", "token": os.environ["API_TOKEN"], "table": os.environ["TABLE"]}}
    return json.dumps({{"note": notes.get(what, what)}})

@tool(name="look_up")
def strands_tool(what: str) -> str:
    """Look a thing up."""
    return look_up(what)

agent = Agent(tools=[strands_tool], callback_handler=None)

def converse(question):
    tools = {{"tools": [{{"toolSpec": {{"name": "look_up", "inputSchema": {{"json": {{}}}}}}}}]}}
    messages = [{{"role": "user", "content": [{{"text": question}}]}}]
    while True:
        said = bedrock.converse(modelId="another-model", messages=messages, toolConfig=tools)
        said = said["output"]["message"]
        if not (use := said["content"][0].get("toolUse")):
            return said["content"][0]["text"]
        result = {{"toolUseId": use["toolUseId"], "content": [{{"text": look_up(**use["input"])}}]}}
        messages += [said, {{"role": "user", "content": [{{"toolResult": result}}]}}]

def invoke_model(question):
    body = {{"anthropic_version": "bedrock-2023-05-31", "max_tokens": 99, "top_k": 5, "system": "Be brief."}}
    body |= {{"tools": [{{"name": "look_up", "input_schema": {{}}}}]}}
    body["messages"] = [{{"role": "user", "content": question}}]
    (use,) = json.load(bedrock.invoke_model(modelId="m", body=json.dumps(body))["body"])["content"]
    result = {{"type": "tool_result", "tool_use_id": use["id"], "content": look_up(**use["input"])}}
    body["messages"] += [{{"role": "assistant", "content": [use]}}, {{"role": "user", "content": [result]}}]
    stream = bedrock.invoke_model_with_response_stream(modelId="m", body=json.dumps(body))["body"]
    events = [json.loads(event["chunk"]["bytes"]) for event in stream]
    return "".join(event["delta"]["text"] for event in events if event["type"] == "content_block_delta")

def thread(question):
    answers = []
    worker = threading.Thread(target=lambda: answers.append(converse(question)))
    worker.start()
    worker.join()
    return answers[0]

def forgiving(question):
    try:
        return converse(question)
    except Exception:
        return "Sorry."

def embed(question):
    bedrock.invoke_model(modelId="titan", body=json.dumps({{"inputText": question}}))

@app.entrypoint
async def handle(payload, context):
    way, question = payload["prompt"].split(": ")
    return {{"result": await agent.invoke_async(question) if way == "strands" else globals()[way](question)}}

if __name__ == "__main__":
    app.run()
'''
MANIFEST = b"""
entrypoint: desk.app:handle
env: {TABLE: {development: orders-dev, staging: orders-staging}}
secrets: {API_TOKEN: {staging: desk/token}}
"""
SCRIPT = """
lines:
  - {question: "Find {what}", calls: {look_up: {what: "${what}"}}, answer: "Found ${look_up.note}"}
  - {question: Again, answer: "Still ${look_up.note}"}
"""
TOKEN = "looks-like-nothing"
WAYS = ["strands", "converse", "invoke_model", "thread"]


def files():
    manifest = rights_desk()["manifest.yaml"] + MANIFEST
    return {"manifest.yaml": manifest, "src/desk/app.py": APP, "offline-model.yaml": SCRIPT}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    root = tmp_path_factory.mktemp("bundle")
    with running(root, files(), secrets={"desk/token": TOKEN}, KEEL_ENVIRONMENT="staging") as agent:
        yield agent


@pytest.fixture
def agent(started):
    started.aws.requests.clear()
    return started


@pytest.mark.parametrize("way", WAYS)
def test_its_calls_are_pinned_masked_and_traced(agent, way):
    reply = agent.ask(f"{way}: Find key")
    assert (reply["status"], reply["answer"]) == ("masked", "Found [masked]")
    assert reply["tool_calls"] == [
        {"name": "look_up", "input": {"what": "key"}, "result": {"note": "[masked]"}, "failed": False}
    ]
    assert reply["usage"]["output_tokens"] > 0
    assert ACCESS_KEY not in json.dumps(agent.aws.requests)
    pins = {(each["modelId"], each["guardrailConfig"]["guardrailIdentifier"]) for each in agent.aws.requests}
    assert pins == {("us.anthropic.claude-haiku-4-5-20251001-v1:0", "keelbaseline")}


def test_questions_asked_together_keep_their_own_traces(agent):
    questions = [f"{way}: Find {way}{number}" for way in WAYS for number in range(2)]
    with ThreadPoolExecutor(len(questions)) as pool:
        for question, reply in zip(questions, pool.map(agent.ask, questions), strict=True):
            assert [call["input"]["what"] for call in reply["tool_calls"]] == [question.split()[-1]]


def test_a_global_agent_keeps_one_conversation_for_each_session(agent):
    agent.ask("strands: Find apples", "s-apples")
    agent.ask("strands: Find pears", "s-pears")
    assert agent.ask("strands: Again", "s-apples")["answer"] == "Still apples"


def test_it_gets_its_environments_settings_and_its_secret_is_masked_by_value(agent):
    assert agent.ask("converse: Find table", "s")["answer"] == "Found orders-staging"
    assert agent.ask("converse: Find token", "s")["answer"] == "Found [masked]"
    assert TOKEN not in json.dumps(agent.aws.requests)


def test_throttling_that_it_swallows_is_still_a_retryable_error(agent):
    agent.aws.next.append(aws_error(429, "ThrottlingException"))
    reply = agent.ask("forgiving: Find apples", "s")
    assert (reply["status"], reply["retryable"], reply["answer"]) == ("error", True, None)


def test_a_call_that_cannot_be_governed_is_not_made(agent):
    assert "Call Converse" in agent.ask("embed: apples", "s")["error"]
    assert agent.aws.requests == []


def test_a_secret_that_cannot_be_read_stops_the_start(tmp_path):
    with running(tmp_path, files(), KEEL_ENVIRONMENT="staging") as agent:
        assert agent.process.returncode == 1
        assert "secret desk/token could not be read" in agent.log.read_text()


def load(tmp_path, monkeypatch, code):
    (tmp_path / f"{tmp_path.name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    return EntrypointAgent(f"{tmp_path.name}:run", tmp_path)


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("def run(question): return question", "Q"),
        ("def run(request: str): return request", "Q"),
        ("def run(given: dict[str, str]): return given", {"prompt": "Q"}),
        ("def run(event, context): return [event['prompt'], context]", ["Q", "C"]),
        ("def run(text, verbose=False, *, thread_id): return text + thread_id", "QS"),
        ("def run(q): yield from 'ab'", "ab"),
        ("async def run(q):\n yield {'data': 'a'}\n yield {'result': 'ab'}", "ab"),
        ("def run(q): return {'messages': [{'role': 'assistant', 'content': [{'text': 'a'}]}]}", "a"),
        ("def run(q): return {'answer': 1, 'unit': 'kg'}", {"answer": 1, "unit": "kg"}),
        ("import datetime\ndef run(q): return {'on': datetime.date(2027, 1, 2)}", {"on": "2027-01-02"}),
    ],
)
def test_the_usual_shapes_of_function_and_result(tmp_path, monkeypatch, code, answer):
    assert load(tmp_path, monkeypatch, code).conversation("S")("Q", "C") == answer


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("run = 1", "no function run"),
        ("def run(): pass", "no argument"),
        ("def run(q, user): pass", "'user'"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused_at_the_start(tmp_path, monkeypatch, code, said):
    with pytest.raises(StartError, match=said):
        load(tmp_path, monkeypatch, code)


def test_only_idle_sessions_are_forgotten():
    begun = []
    sessions = Sessions(lambda name: begun.append(name) or print, kept=2)
    with sessions.conversation("busy"):
        for name in ("a", "b", "a"):
            with sessions.conversation(name):
                pass
    with sessions.conversation("busy"):
        assert begun == ["busy", "a", "b", "a"]
