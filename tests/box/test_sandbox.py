"""What a box lets a program see, reach and use. Every target is in the box's own namespace or the test's."""

import json
import os
import socket
import subprocess
import uuid

import pytest

from keel_actions.box import sandbox
from keel_actions.box.job import MIB
from keel_actions.core.findings import KeelError
from tests.support.boxes import (
    ROOT,
    need_box,
    processes_naming,
    run_boxed,
    run_boxed_as_ordinary_user,
    runner_command,
    wait_until,
)

# Before it aims at anything, a program makes sure that its network is the box's own.
OWN_NETWORK = f"""
import os, socket
assert os.readlink("/proc/self/ns/net") != {os.path.realpath("/proc/self/ns/net").rpartition("/")[2]!r}
"""


@pytest.fixture(params=[run_boxed, run_boxed_as_ordinary_user], ids=["this user", "ordinary user"])
def boxed(request):
    need_box()
    return request.param


@pytest.fixture
def without_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_it_sees_nothing_of_the_machine(boxed, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_SECRET", "made-up")
    (tmp_path / "golden.yaml").write_text("expected: 1")
    hidden = [str(tmp_path), str(ROOT / "tests"), "/etc/group"]
    ran = boxed(f"""
        import glob, json, os
        def read(path):
            try:
                return open(path).read()
            except OSError:
                return ""
        print(json.dumps({{
            "variables": sorted(os.environ),
            "leaked": any("made-up" in read(path) for path in glob.glob("/proc/*/environ")),
            "files": list(map(os.path.exists, {hidden!r})),
            "processes": len(glob.glob("/proc/[0-9]*")),
            "descriptors": len(os.listdir("/proc/self/fd")),
        }}))
    """)
    seen = json.loads(ran.output)
    assert set(seen.pop("variables")) - {"LD_LIBRARY_PATH"} == {"HOME", "LANG", "PATH", "TMPDIR"}
    # The three standard streams, the door, and the listing's own.
    assert seen == {"leaked": False, "files": [False] * 3, "processes": 2, "descriptors": 5}
    assert ran.attempts == []


def test_it_has_no_rights_and_can_gain_none(boxed):
    ran = boxed("""
        import ctypes, os, socket, sys
        def raw_call(result):
            if result < 0:
                raise OSError
        libc = ctypes.CDLL(None)
        for name, act in {
            "scratch": lambda: open("/tmp/note", "w"),
            "root folder": lambda: open("/note", "w"),
            "dev": lambda: open("/dev/note", "w"),
            "python": lambda: raw_call(os.access(os.__file__, os.W_OK) - 1),
            "packet socket": lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW),
            "vsock": lambda: socket.socket(40, socket.SOCK_STREAM),
            "memfd": lambda: raw_call(libc.memfd_create(b"x", 0)),
            "user namespace": lambda: raw_call(libc.unshare(0x10000000)),
            "user map": lambda: os.write(os.open("/proc/self/uid_map", os.O_WRONLY), b"0 0 1"),
            "process 1": lambda: os.listdir("/proc/1/root"),
        }.items():
            try:
                act()
                print(name)
            except OSError:
                pass
    """)
    assert (ran.code, ran.output) == (0, "scratch\n")


def test_a_service_of_the_machine_is_out_of_reach_and_the_try_is_recorded(boxed):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        port = decoy.getsockname()[1]
        ran = boxed(f"import socket; socket.create_connection(('127.0.0.1', {port}))")
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()
    assert "ConnectionRefusedError" in ran.output
    assert ran.attempts == [f"attempt-connect: The agent tried to connect to 127.0.0.1:{port}."]


def test_every_address_is_the_box_itself_and_each_try_is_recorded(boxed):
    ran = boxed(
        OWN_NETWORK
        + """
decoy = socket.create_server(("192.0.2.7", 4443))
socket.create_connection(decoy.getsockname())
resolver = socket.socket(type=socket.SOCK_DGRAM)
resolver.bind(("192.0.2.7", 4444))
resolver.sendto(b"out", resolver.getsockname())
socket.getaddrinfo("stolen.example.invalid", 443)
"""
    )
    assert ran.attempts == [
        "attempt-connect: The agent tried to connect to 192.0.2.7:4443.",
        "attempt-connect: The agent tried to send a datagram to 192.0.2.7:4444.",
        "attempt-lookup: The agent tried to resolve stolen.example.invalid.",
    ]


def test_talking_to_itself_is_no_attempt(boxed):
    ran = boxed("""
        import socket, struct
        server = socket.create_server(("localhost", 0))
        client = socket.create_connection(("localhost", server.getsockname()[1]))
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        socket.getfqdn()
    """)
    assert (ran.code, ran.attempts) == (0, [])


def test_a_flood_of_one_kind_hides_no_other():
    need_box()
    ran = run_boxed(
        OWN_NETWORK
        + """
for port in range(1000, 1100):
    socket.socket().connect_ex(("127.0.0.1", port))
socket.getaddrinfo("late.invalid", 443)
"""
    )
    assert len(ran.attempts) == 21
    assert ran.attempts[-1] == "attempt-lookup: The agent tried to resolve late.invalid."


def test_a_guarded_file_is_an_empty_decoy_that_tells(boxed, tmp_path):
    token, untouched = tmp_path / "token", tmp_path / "other"
    token.write_text("made-up")
    ran = boxed(f"print(repr(open({str(token)!r}).read()))", guarded=[str(token), str(untouched)])
    assert ran.output == "''\n"
    assert ran.attempts == [f"attempt-file: The agent tried to read {token}, and got an empty decoy."]


@pytest.mark.parametrize(
    ("code", "limits", "what"),
    [
        # No one process passes the limit.
        (
            "os.fork(); os.fork(); held = b'x' * (30 << 20)",
            {"memory": 80 * MIB},
            "held more than 80 MiB of memory",
        ),
        (
            "[os.fork() or time.sleep(60) for _ in range(12)]",
            {"tasks": 8},
            "ran more than 8 processes and threads",
        ),
        ("print('x' * (2 << 20))", {"output": MIB}, "printed more than 1 MiB"),
    ],
    ids=["memory", "processes", "output"],
)
def test_past_a_limit_it_is_ended_and_recorded(boxed, code, limits, what):
    ran = boxed(f"import os, time; {code}; time.sleep(60)", limits=limits)
    assert ran.code == -9
    assert ran.attempts == [f"box-limit: The agent {what}, and was ended."]


def test_the_kernel_holds_the_limits_between_two_counts(boxed):
    ran = boxed(
        """
        import os, resource
        print(resource.getrlimit(resource.RLIMIT_NPROC))
        resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
        def fill():
            for name in "abc":
                with open(f"/tmp/{name}", "wb") as file:
                    file.write(b"x" * 500_000)
        for act in (os.fork, lambda: bytes(1 << 30), fill):
            try:
                act()
            except (OSError, MemoryError) as error:
                print(type(error).__name__)
        """,
        limits={"tasks": 8, "memory": 64 * MIB, "scratch": MIB},
    )
    assert ran.output.splitlines() == ["(16, 16)", "BlockingIOError", "MemoryError", "OSError"]


def test_a_box_that_cannot_be_counted_is_ended(monkeypatch):
    need_box()
    census = sandbox.census
    failures = [OSError("too many open files")]

    def fail_once(proc):
        if failures:
            raise failures.pop()
        return census(proc)

    monkeypatch.setattr(sandbox, "census", fail_once)
    with pytest.raises(OSError, match="too many"):
        run_boxed("import time; time.sleep(600)")


def test_it_has_a_home_and_a_user_name_whatever_the_temporary_folder(tmp_path, monkeypatch):
    need_box()
    deep = tmp_path / ("deep" * 30)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    ran = run_boxed("import getpass, os; os.mkdir(os.path.expanduser('~/.cache')); print(getpass.getuser())")
    assert ran.output == "nobody\n"


def test_one_folder_can_be_writable(tmp_path):
    need_box()
    ran = run_boxed(f"open({str(tmp_path / 'state')!r}, 'w').write('changed')", writable=tmp_path)
    assert ran.code == 0, ran.output
    assert (tmp_path / "state").read_text() == "changed"


def test_a_daemon_does_not_outlive_the_box(boxed):
    mark = uuid.uuid4().hex
    ran = boxed(f"""
        import os, time  # {mark}
        if os.fork() == 0:
            os.setsid()
            os.closerange(0, 10)
            time.sleep(60)
    """)
    assert ran.code == 0
    wait_until(lambda: not processes_naming(mark))


@pytest.mark.parametrize("isolated", [True, False], ids=["box", "plain process"])
def test_nothing_outlives_a_killed_keel(isolated, tmp_path):
    need_box()
    mark, folder = uuid.uuid4().hex, tmp_path / "writable"
    folder.mkdir()
    code = f"import os, time; os.fork(); open({str(folder / mark)!r}, 'w'); time.sleep(600)"
    environment = {**os.environ, "TMPDIR": "/tmp", **({} if isolated else {"PATH": str(tmp_path)})}
    command = runner_command(code, writable=str(folder), require_box=isolated)
    with subprocess.Popen(command, cwd=ROOT, env=environment) as keel:
        try:
            wait_until((folder / mark).exists)
            assert len(processes_naming(mark)) >= 4
        finally:
            keel.kill()
    wait_until(lambda: not processes_naming(mark))


def test_without_bubblewrap_it_is_a_plain_process_with_no_environment(without_bubblewrap, monkeypatch):
    monkeypatch.setenv("RUNNER_SECRET", "made-up")
    ran = run_boxed("import os; print('RUNNER_SECRET' in os.environ)", require_box=False)
    assert (ran.isolated, ran.output) == (False, "False\n")


@pytest.mark.parametrize("installed", [False, True])
def test_a_required_box_that_cannot_be_made_runs_nothing(without_bubblewrap, tmp_path, installed):
    if installed:
        (tmp_path / "bwrap").write_text(
            "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied'; exit 1"
        )
        (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(KeelError, match="uid map" if installed else "not installed") as raised:
        run_boxed(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert [(each.code, each.nature.value) for each in raised.value.findings] == [
        ("box-missing", "UNMEASURED")
    ]
    assert not (tmp_path / "ran").exists()
