"""An action from its inputs to its outputs, in this process."""

import json
import os
import subprocess
from unittest import mock

import pytest

from keel_actions.cli.action import main
from tests.rig.act import merge_commit
from tests.rig.github import pull_request_payload, read_outputs


@pytest.fixture
def check(tmp_path, monkeypatch):
    """platform-check on a pull request, after actions/checkout with its defaults: one commit, no branch."""

    def check(repo):
        workspace, commit = tmp_path / "workspace", merge_commit(repo)
        workspace.mkdir()
        monkeypatch.chdir(workspace)
        for command in (["init"], ["remote", "add", "origin", repo.root.as_uri()]):
            subprocess.run(["git", *command], check=True, capture_output=True)
        subprocess.run(["git", "fetch", "--quiet", "--depth=1", "origin", commit], check=True)
        (tmp_path / "event.json").write_text(json.dumps(pull_request_payload()))
        environ = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "GITHUB_REF": "refs/pull/1/merge",
            "GITHUB_SERVER_URL": "http://127.0.0.1:1",
            "GITHUB_API_URL": "http://127.0.0.1:1",
            "GITHUB_REPOSITORY": "example/rights-desk",
            "GITHUB_SHA": commit,
            "GITHUB_TOKEN": "made-up-token",
            "GITHUB_WORKSPACE": str(workspace),
        }
        with mock.patch.dict(os.environ, environ):
            code = main("platform-check")
        assert "extraheader" not in (workspace / ".git" / "config").read_text()
        return code, read_outputs(tmp_path / "outputs")

    return check


@pytest.mark.parametrize(("is_ruled", "code", "verdict"), [(True, 0, "GREEN"), (False, 1, "RED")])
def test_a_shallow_checkout_is_judged_like_a_whole_one(check, ruled, is_ruled, code, verdict):
    ruled.git("switch", "--create", "change")
    ruled.append("prompt.txt", "Be brief.\n")
    ruled.rule_and_commit() if is_ruled else ruled.commit()

    got, outputs = check(ruled)

    assert (got, outputs["verdict"], outputs["eval_can_run"]) == (code, verdict, "true")
    assert (outputs["stage"], outputs["recovery_only"]) == ("eval", "false")


def test_a_file_s_name_cannot_give_the_runner_a_command(check, ruled, capsys):
    ruled.git("switch", "--create", "change")
    ruled.write("goldens/x\n::add-mask::a ##[error]b.yaml", "id: [")
    ruled.commit()

    assert check(ruled)[0] == 1

    log = "".join(capsys.readouterr())
    assert "add-mask" in log
    assert "##[" not in log
    assert {line.split()[0] for line in log.splitlines() if line.lstrip().startswith("::")} == {"::error"}
