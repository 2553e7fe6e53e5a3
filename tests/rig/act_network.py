"""Runs a command where there is only loopback, with chosen loopback ports of this process passed in.

act probes for an outside address when it has a network. Stand-ins stay in the test's own process, where the
test can look at them: each port crosses into the namespace as a unix socket.
"""

import contextlib
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path


def _pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _socket(address):
    return socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _join(client, target):
    with client, _socket(target) as server:
        server.connect(target)
        sending = _in_background(_pump, client, server)
        _pump(server, client)
        sending.join()


def _accept(listener, target):
    with contextlib.suppress(OSError):
        while True:
            _in_background(_join, listener.accept()[0], target)


@contextlib.contextmanager
def _relay(source, target):
    with _socket(source) as listener:
        listener.bind(source)
        listener.listen(128)
        _in_background(_accept, listener, target)
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def run_offline(bwrap, command, *, ports=(), **options):
    """Whatever the command starts ends with it."""
    with tempfile.TemporaryDirectory() as sockets, contextlib.ExitStack() as relays:
        for port in ports:
            relays.enter_context(_relay(f"{sockets}/{port}", ("127.0.0.1", port)))
        namespace = [bwrap, "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc"]
        inside = [sys.executable, "-I", __file__, sockets, *command]
        return subprocess.run([*namespace, "--die-with-parent", *inside], **options)


def _inside(sockets, *command):
    with contextlib.ExitStack() as relays:
        for path in Path(sockets).iterdir():
            relays.enter_context(_relay(("127.0.0.1", int(path.name)), str(path)))
        return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(_inside(*sys.argv[1:]))
