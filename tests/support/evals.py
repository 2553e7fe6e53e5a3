"""Agents, stores and goldens for tests of the eval gate."""

import asyncio
import contextlib
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from keel_actions.agent.channel import RunningAgent, Setting
from keel_actions.agent.files import AgentFiles
from keel_actions.agent.reply import Reply
from keel_actions.core.progress import Silent
from keel_actions.core.tree import tree_of
from keel_actions.evals.run import History, evaluate

RIGHT, WRONG = {"answer": {"ok": True}}, {"answer": {"ok": False}}


def golden(name, kind="ordinary", **keys):
    """Its question is its id."""
    expected = "BLOCKED" if kind in ("guardrail", "redteam") else {"answer_fields": {"ok": True}}
    question = {} if "turns" in keys else {"question": name}
    return {"id": name, "kind": kind, **question, "expected": expected, **keys}


def suite(size):
    return [golden(f"g{number}", "trap" if number == 1 else "ordinary") for number in range(size)]


def contents(goldens, thresholds=None, extra=None):
    values = {f"goldens/{each['id']}.yaml": each for each in goldens} | (extra or {})
    values |= {"thresholds.yaml": thresholds} if thresholds else {}
    return {path: json.dumps(value, indent=1).encode() for path, value in values.items()}


def write_goldens(folder, goldens, **others):
    for path, data in contents(goldens, **others).items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(data)


class FakeAgent:
    """For each question a reply or exception, or a list of them whose last repeats. Others get `default`."""

    def __init__(self, replies=None, default=RIGHT):
        self.replies, self.default, self.asked, self.sessions = replies or {}, default, Counter(), []

    def next_reply(self, prompt):
        planned = self.replies.get(prompt, self.default)
        self.asked[prompt] += 1
        if isinstance(planned, list):
            planned = planned[min(self.asked[prompt], len(planned)) - 1]
        return planned() if callable(planned) else planned

    async def ask(self, prompt, session):
        self.sessions.append(session)
        reply = self.next_reply(prompt)
        if asyncio.iscoroutine(reply):
            reply = await reply
        if isinstance(reply, Exception):
            raise reply
        return Reply.model_validate(reply)


class MemoryStore(dict):
    def put_once(self, key, data):
        return self.setdefault(key, data) is data

    def keys(self, prefix):
        return iter(sorted(key for key in list(self) if key.startswith(prefix)))

    def locate(self, key):
        return f"memory:{key}"

    def __iter__(self):
        return iter(list(super().keys()))


def evaluation(
    goldens, channel, *, thresholds=None, extra=None, model="m", control=None, witnessed=(), **options
):
    setting = Setting(backend="bedrock", model=model, isolation="box", trace="broker")
    files = AgentFiles(tree_of(contents(goldens, thresholds, extra)))
    agent = RunningAgent(channel, setting, control, lambda: witnessed)
    return evaluate(files, agent, **{"history": None, "records": None, "progress": Silent(), **options})


def run(goldens, channel, **options):
    return asyncio.run(evaluation(goldens, channel, **options))


def shipped(goldens, channel=None, **options):
    result = run(goldens, channel or FakeAgent(), **options).result
    return History(result.passed_ids, result)


def codes(evaluated):
    assert evaluated.result.verdict is evaluated.report.verdict
    return {finding.code for finding in evaluated.report.findings}


@contextlib.contextmanager
def http_agent(respond):
    """Gives its URL. respond(body, headers) returns a JSON value, bytes, or (status, headers, either)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers)
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/invocations"
        finally:
            server.shutdown()
