import json
import os
from contextlib import chdir, closing
from unittest import mock

import pytest

from keel_actions.cli.action import main
from tests.rig.github import GitHub, pull_request_payload, read_outputs


@pytest.fixture
def github():
    with closing(GitHub()) as server:
        yield server
    assert not server.crashes


@pytest.fixture
def run_action(tmp_path, github):
    """Runs an action in this process, on a pull request. Gives its exit code and outputs."""

    def run(action, workspace, commit, **inputs):
        (tmp_path / "event.json").write_text(json.dumps(pull_request_payload()))
        environ = {
            **github.environ,
            **{f"KEEL_INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "GITHUB_REF": "refs/pull/1/merge",
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_SHA": commit,
            "GITHUB_WORKSPACE": str(workspace),
        }
        with chdir(tmp_path), mock.patch.dict(os.environ, environ):
            return main(action), read_outputs(tmp_path / "outputs")

    return run
