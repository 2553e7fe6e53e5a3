"""An agent that runs each question as Python, so that one bundle can play every part."""

import asyncio
import textwrap
import uuid
from contextlib import AsyncExitStack, contextmanager
from functools import cache

from keel_actions.agent.files import AgentFiles
from keel_actions.box.launch import open_agent
from keel_actions.bundle.archive import unpacked
from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.machine import Machine
from keel_actions.core.tree import tree_of
from keel_actions.harness.converse import response_of
from keel_actions.policy.backend import Backend
from keel_actions.policy.platform import load_platform
from keel_actions.scaffold.template import template_files

# In two halves, so that the rules let a question hold it.
CREDENTIAL = "AKIA" + "BCDFGHJKLMNPQRST"
CREDENTIAL_CODE = f"'AKIA' + '{CREDENTIAL[4:]}'"

_MANIFEST = b"""
entrypoint: agent:answer
access:
  read: {http: [https://prices.invalid/v1, http://stock.invalid]}
"""
_AGENT = b'''
import json, os, socket, sys, time, urllib.error, urllib.request
import boto3

MODEL = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
GUARDRAIL = {"guardrailIdentifier": "keelbaseline", "guardrailVersion": "1"}

def said(text):
    return {"role": "user", "content": [{"text": text}]}

def bare(body, session=None, model=MODEL, key=None, operation="converse"):
    """A model call that goes round the harness. Gives the status and the body."""
    scope = f"Credential={key or os.environ['AWS_ACCESS_KEY_ID']}/20270101/us-east-1/bedrock/aws4_request"
    headers = {"Authorization": scope, **({"X-Keel-Session": session} if session else {})}
    url = f"{os.environ['AWS_ENDPOINT_URL']}/model/{model}/{operation}"
    body = {"guardrailConfig": GUARDRAIL, **body} if isinstance(body, dict) else body
    return fetch(urllib.request.Request(url, json.dumps(body).encode(), headers))

def fetch(request):
    try:
        with urllib.request.urlopen(request) as response:
            return [response.status, response.read().decode("latin-1")]
    except urllib.error.HTTPError as error:
        return [error.code, error.read().decode()]

def answer(question, session_id):
    names = {**globals(), "session": session_id}
    exec(question, names)
    return names.get("result", "done")
'''


@cache
def puppet_bundle(agent=_AGENT, manifest=_MANIFEST):
    files = template_files()
    files |= {"manifest.yaml": files["manifest.yaml"] + manifest, "agent.py": agent}
    return build_bundle(AgentFiles(tree_of(files)), load_platform(), Machine.host())


def new_session():
    return str(uuid.uuid4())


class EchoModel:
    """Asks for the tool `look` with what it was told, and then says "seen". `hook` may raise or wait."""

    name = "echo"

    def __init__(self):
        self.requests, self.tokens, self.hook = [], 7, None

    async def converse(self, request):
        self.requests.append(request)
        if self.hook:
            await self.hook()
        block = request["messages"][-1]["content"][0]
        if "text" in block:
            use = {"toolUseId": "same-id", "name": "look", "input": {"for": block["text"]}}
            response = response_of([{"toolUse": use}], "tool_use")
        else:
            response = response_of([{"text": "seen"}], "end_turn")
        return {
            **response,
            "usage": {"inputTokens": self.tokens, "outputTokens": 0, "totalTokens": self.tokens},
        }


class Puppet:
    def __init__(self, runner, agent, model):
        self.run, self.agent, self.model = runner.run, agent, model
        self._known = set()

    def ask(self, code, session=None):
        return self.run(self.agent.channel.ask(textwrap.dedent(code), session or new_session()))

    def new_findings(self):
        found = [each for each in self.agent.witnessed() if each not in self._known]
        self._known.update(found)
        return found

    def new_codes(self):
        return [each.code for each in self.new_findings()]


@contextmanager
def started(bundle, *, fixtures=None, require_box=True):
    model, stack = EchoModel(), AsyncExitStack()
    with unpacked(bundle) as files, asyncio.Runner() as runner:
        options = {"script": None, "fixtures": fixtures or {}, "environment": "development", "model": model}
        agent = runner.run(
            stack.enter_async_context(open_agent(files, Backend(), require_box=require_box, **options))
        )
        try:
            yield Puppet(runner, agent, model)
        finally:
            runner.run(stack.aclose())
