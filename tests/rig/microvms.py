"""Where the AgentCore stand-in runs a zip: a plain process a version, on a loopback port."""

import http.client
import io
import os
import socket
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import closing
from pathlib import Path

from keel_actions.bundle.archive import is_own
from keel_actions.core.digests import digest_of_json
from keel_actions.core.files import cached_folder
from keel_actions.targets.aws.waiting import attempts
from tests.rig.wire import AwsError

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
_MAX_ZIP, _MAX_UNPACKED = 250_000_000, 750_000_000


def defect_of(data):
    """Why AgentCore would not take this zip, or None."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return "The artifact is not a zip."
    entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if len(data) > _MAX_ZIP or sum(entry.file_size for entry in entries) > _MAX_UNPACKED:
        return "The artifact is too large."
    if any(entry.external_attr >> 16 & 0o777 not in (0o644, 0o755) for entry in entries):
        return "The artifact has files whose mode is not 644 or 755."
    return None


def _unpack(data, folder):
    """Packages are unpacked once for all zips that hold the same ones, which also keeps their bytecode."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    packages = [entry for entry in archive.infolist() if not is_own(entry.filename)]
    key = digest_of_json([(entry.filename, entry.CRC) for entry in packages])
    for entry in cached_folder("rig", key, lambda draft: archive.extractall(draft, packages)).iterdir():
        (folder / entry.name).symlink_to(entry)
    archive.extractall(folder, filter(is_own, archive.namelist()))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MicroVm:
    def __init__(self, folder, data, entry_point, variables):
        self._folder = Path(tempfile.mkdtemp(dir=folder, prefix="vm-"))
        self._data, self._entry_point, self._variables = data, entry_point, variables
        self._lock = threading.Lock()
        self._process = None

    def _start(self):
        _unpack(self._data, self._folder)
        self._port = _free_port()
        with (self._folder / "log").open("wb") as log:
            # -S, so that the zip must bring all that it imports.
            self._process = subprocess.Popen(
                [sys.executable, "-S", *self._entry_point],
                cwd=self._folder,
                env={**self._variables, "KEEL_PORT": str(self._port), "PATH": os.defpath},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        for _ in attempts("the agent to listen"):
            try:
                if self._process.poll() is not None or self._send("GET", "/ping")[0] == 200:
                    return
            except OSError:
                continue

    def _send(self, method, path, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()

    def invoke(self, payload, session):
        with self._lock:
            if self._process is None:
                self._start()
        try:
            headers = {"Content-Type": "application/json", SESSION_HEADER: session}
            status, body = self._send("POST", "/invocations", payload, headers)
        except OSError as error:
            log = (self._folder / "log").read_text(errors="replace")[-1000:]
            raise AwsError(
                "RuntimeClientError", f"The runtime did not start or answer. {log}", 424
            ) from error
        if status != 200:
            raise AwsError("RuntimeClientError", f"Received error ({status}) from runtime.", 424)
        return body

    def close(self):
        with self._lock:
            if self._process:
                self._process.kill()
                self._process.wait()
