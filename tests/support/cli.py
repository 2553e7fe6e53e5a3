"""Calling the keel command from a test."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from keel_actions.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
KEEL = [sys.executable, "-m", "keel_actions"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def codes(self):
        """The codes of the findings that block."""
        return {finding["code"] for finding in self.findings if finding["effect"] == "block"}

    def ok(self):
        assert self.code == 0, self.out + self.err
        return self


def keel(*arguments, cwd, env=None):
    """Run the command in this process, which spares a Python start-up."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd),
        mock.patch.dict(os.environ, env or {}),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        code = main([str(argument) for argument in arguments])
    return Outcome(code, out.getvalue(), err.getvalue())


def keel_process(*arguments, cwd, env=None, **options):
    done = subprocess.run(
        [*KEEL, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        capture_output=True,
        text=True,
        **options,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)
