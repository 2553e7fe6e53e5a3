"""The harness as AgentCore runs it, with no box, in front of a Bedrock on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from keel_actions.agent.files import AgentFiles
from keel_actions.broker.models.script import ScriptedModel
from keel_actions.bundle.build import spec_of
from keel_actions.core.tree import tree_of
from keel_actions.policy.platform import load_platform
from keel_actions.scaffold.template import example_files, template_files
from tests.support.cli import ROOT

# Made up, and in two parts so that no scanner takes this file for a leak.
ACCESS_KEY = "AKIA" + "IOSFODNN7MADEUP0"
HOLDBACK = 'Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?'


def rights_desk():
    return template_files() | example_files("rights-desk")


def spec_for(files):
    return spec_of(AgentFiles(tree_of(files)), load_platform())


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@contextmanager
def serving(respond, host="127.0.0.1"):
    """respond(Seen) gives (status, body) or (status, body, headers). Yields a server with .url and .seen."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
            server.seen.append(seen)
            status, body, *headers = server.respond(seen)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server((host, 0), Handler) as server:
        server.url, server.seen, server.respond = f"http://{host}:{server.server_port}", [], respond
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Aws:
    """Converse from a script, or from `next` while it holds replies; S3 puts; Secrets Manager."""

    def __init__(self, script, secrets=()):
        self.model, self.secrets = ScriptedModel(script), dict(secrets)
        self.next, self.requests, self.objects, self.s3_status = [], [], {}, 200

    def __call__(self, seen):
        if seen.method == "PUT":
            self.objects[seen.path] = seen
            return self.s3_status, b""
        if seen.headers.get("x-amz-target") == "secretsmanager.GetSecretValue":
            if seen.json["SecretId"] not in self.secrets:
                return 400, {"__type": "ResourceNotFoundException", "Message": "No such secret."}
            return 200, {"SecretString": self.secrets[seen.json["SecretId"]]}
        _, _, model, operation = seen.path.split("/")
        assert operation == "converse"
        self.requests.append({**seen.json, "modelId": unquote(model)})
        return self.next.pop(0) if self.next else (200, asyncio.run(self.model.converse(seen.json)))


def aws_error(status, code, **headers):
    return status, {"message": f"Made-up {code}."}, {"X-Amzn-ErrorType": code, **headers}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Harness:
    process: subprocess.Popen
    url: str
    log: Path
    aws: Aws

    def post(self, payload, session=None):
        headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session or str(uuid.uuid4())}
        request = urllib.request.Request(f"{self.url}/invocations", json.dumps(payload).encode(), headers)
        try:
            response = urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    def ask(self, prompt, session=None):
        status, reply = self.post({"prompt": prompt}, session)
        assert status == 200, reply
        return reply

    def ping(self):
        """None if the process ends first."""
        while self.process.poll() is None:
            try:
                with urllib.request.urlopen(f"{self.url}/ping") as response:
                    return json.load(response)
            except urllib.error.URLError:
                time.sleep(0.05)
        return None


@contextmanager
def running(root, files, *, secrets=(), **variables):
    files = {path: data if isinstance(data, bytes) else data.encode() for path, data in files.items()}
    for path, data in files.items():
        (root / "keel_agent" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "keel_agent" / path).write_bytes(data)
    (root / "keel.json").write_text(spec_for(files).model_dump_json())
    aws, port, log = Aws(files["offline-model.yaml"], secrets), free_port(), root / "log"
    start = "from keel_actions.harness.main import main, Path; main(Path())"
    with serving(aws) as server, log.open("w") as output:
        env = {
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_MAX_ATTEMPTS": "1",
            "KEEL_PORT": str(port),
            **variables,
        }
        command = [sys.executable, "-u", "-c", start]
        with subprocess.Popen(command, cwd=root, env=env, stdout=output, stderr=output) as process:
            try:
                harness = Harness(process, f"http://127.0.0.1:{port}", log, aws)
                harness.ping()
                yield harness
            finally:
                process.kill()
