"""The executor: it reads one target's state, or makes one call of a write tool, with the access it is handed.

Its bundle has boto3 and no other package, so this imports nothing of Keel's that needs one.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from keel_actions.core.digests import digest_of_json
from keel_actions.harness.tool_code import load_code, read_state

# A file that holds the call, and then the result.
CALL_FD = "KEEL_CALL_FD"
SECONDS = 240
MAX_RESULT = 1 << 20

Json = dict[str, Any]


def put(file: IO[bytes], message: Mapping[str, Any]) -> None:
    file.seek(0)
    file.truncate()
    file.write(json.dumps(message).encode())
    file.flush()


def take(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(MAX_RESULT)


def _perform(root: Path, call: Json) -> Json:
    began = False
    try:
        if call["bundle"] != os.environ["KEEL_BUNDLE"]:
            raise ValueError("the executor runs another bundle")
        code = load_code(root / "keel_agent" / "tools" / f"{call['action']}.py")
        state = read_state(code, call["target"])
        if call["arguments"] is not None and digest_of_json(state) == call["digest"]:
            began = True
            code.write(state, **call["arguments"])
            state = None
    except (Exception, SystemExit) as error:
        return {"began": began, "error": f"{type(error).__name__}: {error}"}
    return {"began": began, "state": state}


def _in_new_process(request: Json) -> bytes:
    """Access and whatever the tool's code leaves behind end with the call."""
    own = {name: value for name, value in os.environ.items() if name != "AWS_SESSION_TOKEN"}
    with tempfile.TemporaryFile() as file:
        put(file, request["call"])
        # What the tool prints is not masked, so it goes to no log.
        subprocess.run(
            [sys.executable, "-S", sys.argv[0]],
            env={**own, **request["access"], CALL_FD: str(file.fileno())},
            pass_fds=[file.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=SECONDS,
            check=False,
        )
        return take(file)


def _serve(perform: Callable[[Json], bytes]) -> None:
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send(b'{"status": "Healthy"}')

        def do_POST(self) -> None:
            self._send(perform(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

        def _send(self, body: bytes) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    port = os.environ.get("KEEL_PORT")
    ThreadingHTTPServer(("127.0.0.1", int(port)) if port else ("0.0.0.0", 8080), Handler).serve_forever()


def main(root: Path) -> None:
    if CALL_FD not in os.environ:
        return _serve(_in_new_process)
    with os.fdopen(int(os.environ[CALL_FD]), "r+b") as file:
        call = json.loads(take(file))
        if call["arguments"] is not None:
            # boto3 would send a write again when its reply is lost.
            os.environ["AWS_MAX_ATTEMPTS"] = "1"
        put(file, _perform(root, call))
    return None
