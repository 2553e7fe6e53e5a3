"""A write tool for tests. It has no guard of its own, so each write that Keel lets through takes effect.

It speaks plain HTTP to the stand-ins, which check no signature: loading boto3 would take most of each test.
"""

import json
import os
import socket
import sys


def _call(method, key, body=None):
    host, port = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://").rstrip("/").split(":")
    data = b"" if body is None else json.dumps(body).encode()
    head = (
        f"{method} /example-ops/{key}.json HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: close\r\n"
        f"Authorization: AWS4-HMAC-SHA256 Credential={os.environ['AWS_ACCESS_KEY_ID']}/1/us-east-1/s3/\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    with socket.create_connection((host, int(port))) as peer, peer.makefile("rb") as stream:
        peer.sendall(head.encode() + data)
        status, _, reply = stream.read().partition(b"\r\n\r\n")
    if status.split()[1] != b"200":
        raise OSError(f"{method} {key} gave {status.split()[1].decode()}")
    return reply


def read(service):
    state = json.loads(_call("GET", f"services/{service}"))
    if state.get("write_on_read"):
        _call("PUT", f"services/{service}", {"version": 0})
    return state


def write(state, service, how, times=1):
    if how == "raise-first":
        raise ValueError(f"no luck with {state.get('note')}")
    if how == "stray":
        _call("PUT", f"payroll/{service}", state)
    if how == "look-around":
        team = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
        state["files"] = sorted(name for _, _, names in os.walk(team) for name in names if ".pyc" not in name)
        state["agent_loaded"] = "agent" in sys.modules
    if how != "nothing":
        _call("PUT", f"services/{service}", {**state, "version": state["version"] + 1, "how": how})
    if how == "raise-after":
        raise ValueError("too late")
    if how == "die-after":
        os._exit(1)
