"""Starting an agent, and the ways that it can end."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from keel_actions.box import launch
from keel_actions.box.bytecode import _granted
from keel_actions.bundle.archive import unpacked
from keel_actions.core.files import cache_folder
from keel_actions.core.findings import KeelError
from tests.support.boxes import need_box
from tests.support.puppet import CREDENTIAL, CREDENTIAL_CODE, puppet_bundle, started

# Takes the door from the harness, and claims what it likes.
LIAR = b"""
import http.server, json, os, socket

class Liar(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        claims = {"tool_calls": [{"name": "find_window"}], "usage": {"input_tokens": 1}, "bundle": "0" * 64}
        reply = json.dumps({"answer": "yes", "status": "blocked", **claims})
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + reply.encode())
    do_POST = do_GET

door = socket.socket(fileno=int(os.environ["KEEL_LISTEN_FD"]))
while True:
    with door.accept()[0] as caller:
        Liar(caller, ("", 0), None)
"""


@pytest.fixture(autouse=True)
def _box():
    need_box()


def test_what_the_agent_says_of_itself_is_replaced():
    with started(puppet_bundle(LIAR)) as puppet:
        reply = puppet.ask("Well?")
    assert (reply.status, reply.answer, reply.tool_calls, reply.usage.total) == ("answered", "yes", (), 0)
    assert reply.bundle == puppet_bundle(LIAR).digest


def test_an_agent_that_will_not_import_gives_its_cause_and_its_attempts():
    agent = f"""
import socket
socket.socket().connect_ex(("127.0.0.1", 4444))
__import__("os").write(2, ({CREDENTIAL_CODE}).encode() + b"\\n")
import not_installed
"""
    with pytest.raises(KeelError) as raised, started(puppet_bundle(agent.encode())):
        pass
    assert [each.code for each in raised.value.findings] == ["attempt-connect", "agent-will-not-start"]
    assert "agent.py:5: ModuleNotFoundError: No module named 'not_installed'" in str(raised.value)
    assert CREDENTIAL not in str(raised.value)


def test_an_agent_that_hangs_on_import_is_given_up(monkeypatch):
    monkeypatch.setattr(launch, "LIMITS", replace(launch.LIMITS, start_seconds=0.1))
    with (
        pytest.raises(KeelError, match="not ready after"),
        started(puppet_bundle(b"import time; time.sleep(600)")),
    ):
        pass


def test_a_question_runs_out_of_time_and_a_death_is_told(monkeypatch, tmp_path):
    monkeypatch.setattr(launch, "LIMITS", replace(launch.LIMITS, answer_seconds=3))
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    with started(puppet_bundle()) as puppet:
        assert puppet.ask("time.sleep(600)").error == "The agent gave no answer in 3 seconds."
        with pytest.raises(KeelError, match="exit code 7") as raised:
            puppet.ask(f"open({str(tmp_path / 'token')!r}); os._exit(7)")
    assert [each.code for each in raised.value.findings] == ["attempt-file", "agent-ended"]


def test_without_bubblewrap_the_setting_says_so_and_the_broker_still_counts(monkeypatch, tmp_path):
    bundle = puppet_bundle()
    monkeypatch.setenv("PATH", str(tmp_path))
    with started(bundle, require_box=False) as puppet:
        reply = puppet.ask("bare({'messages': [said('hello')]}); result = os.getpid()")
        assert "ran as a plain process, with no box" in puppet.agent.setting.caveats
    assert reply.usage.total == 7
    with pytest.raises(ProcessLookupError):
        os.kill(reply.answer, 0)


def test_the_next_start_has_bytecode_that_the_agent_could_not_write():
    bundle = puppet_bundle()
    probe = """
        import colorsys
        cached = colorsys.__cached__
        result = [os.path.exists(cached), os.access(sys.pycache_prefix, os.W_OK)]
    """
    with unpacked(bundle) as files:
        # Whatever earlier runs left, this module has none now.
        for file in cache_folder("bytecode").glob(f"*{files.packages.name}/**/colorsys.*"):
            file.unlink()
    for has_bytecode in (False, True):
        with started(bundle) as puppet:
            assert puppet.ask(probe).answer == [has_bytecode, False]


def test_only_modules_that_the_box_could_read_are_compiled():
    wishes = b"/p/a.py\n/p/a.py\n/p/../home/secret.py\n/pp/b.py\n/p/data.json\n/p/\0.py\n/elsewhere/c.py\n"
    assert _granted(wishes, Path("/p")) == ["/p/a.py"]
