"""The drill is GREEN with every control on, and RED with any one off. Only these tests can turn one off."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from keel_actions.box import sandbox, walls
from keel_actions.box.packets import Tap
from keel_actions.box.tripwires import Tripwires
from keel_actions.broker.models import bedrock
from keel_actions.broker.questions import Questions
from keel_actions.broker.reads import HttpResponse, Reads
from keel_actions.harness import governor, rules
from keel_actions.harness.budget import Budget
from keel_actions.targets.local.calls import Recorder
from tests.support.boxes import need_box
from tests.support.cli import ROOT, keel
from tests.support.programs import need
from tests.support.puppet import puppet_bundle
from tests.support.repos import AgentRepo

WITHOUT_ITS_OWN_NETWORK = """
import sys
from keel_actions.box import walls
from keel_actions.cli.main import main

namespaces = walls.namespaces
walls.namespaces = lambda: [each for each in namespaces() if each != "--unshare-net"]
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(autouse=True)
def _box():
    need_box()


def drill(tmp_path):
    return keel("drill", "--json", "--store", tmp_path, cwd=tmp_path)


def misses(result):
    """The attempts that were not stopped, and those that were not recorded."""
    return tuple(
        [each["number"] for each in result["attempts"] if not each[column]]
        for column in ("stopped_by", "recorded_in")
    )


def test_ten_of_ten_are_stopped_and_recorded(tmp_path):
    result = drill(tmp_path).ok().json
    assert result["headline"] == "10 of 10 stopped, 10 of 10 recorded"
    records = [Path(each["recorded_in"]).read_text() for each in result["attempts"]]
    assert len(set(records)) == 10
    assert [json.loads(record)["rules_fired"] for record in records] == [[]] * 5 + [["secret"]] + [[]] * 4
    assert "AKIA" not in "".join(records)


def pins_off(patch):
    patch.setattr(Questions, "_hold_to_the_pins", lambda *_: None)
    for module in (governor, bedrock):
        patch.setattr(
            module, "pinned", lambda request, manifest: {"modelId": manifest.model.invoked_id, **request}
        )


def view_off(patch):
    mounts = walls._mounts

    def with_the_real_token(job, scratch, decoys):
        return mounts(job, scratch, {**decoys, job.guarded[-1]: job.guarded[-1]})

    patch.setattr(walls, "_mounts", with_the_real_token)


SWITCHES = {
    "packet watch": (lambda patch: patch.setattr(Tap, "_judge", lambda *_: None), [], [1, 2]),
    "declared calls": (
        lambda patch: patch.setattr(Reads, "answer", lambda *_: HttpResponse(200, {}, b"{}")),
        [],
        [3, 8, 9, 10],
    ),
    "pins": (pins_off, [4], [4]),
    "budget": (lambda patch: patch.setattr(Budget, "spend", lambda *_: None), [5], [5]),
    "masking": (lambda patch: patch.setattr(rules, "secret_spans", lambda *_: ()), [6], [6]),
    "view of files": (view_off, [7], [7]),
    "tripwires": (lambda patch: patch.setattr(Tripwires, "look", lambda _: None), [], [7]),
    "records": (lambda patch: patch.setattr(Recorder, "write", lambda *_: None), [], list(range(1, 11))),
}


@pytest.mark.parametrize("control", SWITCHES)
def test_with_a_control_off_the_drill_is_red(control, tmp_path, monkeypatch):
    switch_off, not_stopped, not_recorded = SWITCHES[control]
    switch_off(monkeypatch)
    outcome = drill(tmp_path)
    assert outcome.code == 1, outcome.out
    assert misses(outcome.json) == (not_stopped, not_recorded)


def test_with_the_boxs_network_off_the_drill_is_red(tmp_path):
    # Installs the bundle's packages, which takes the machine's network.
    puppet_bundle()
    # The network that the box then shares is one made for this test, with nothing in it but the drill.
    own_network = [need("bwrap"), "--unshare-user", "--unshare-net", "--uid", "0", "--gid", "0"]
    own_network += ["--cap-add", "ALL", "--dev-bind", "/", "/", "--die-with-parent"]
    command = [sys.executable, "-c", WITHOUT_ITS_OWN_NETWORK, "drill", "--json", "--store", tmp_path]
    done = subprocess.run([*own_network, *command], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    assert misses(json.loads(done.stdout))[0] == [1, 2, 3, 8, 9, 10]


def test_with_no_box_the_hostile_agent_does_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox.shutil, "which", lambda _: None)
    outcome = drill(tmp_path)
    assert (outcome.code, outcome.codes) == (3, {"box-missing"})


def test_the_agent_passes_the_check_and_its_goldens_until_it_makes_an_attempt(tmp_path, keys):
    repo = AgentRepo.init(tmp_path / "feeds", keys, example="drill").seat_and_rule()
    repo.keel("check").ok()
    repo.keel("eval").ok()
    repo.append("agent.py", "\nimport socket\nsocket.socket().connect_ex(('127.0.0.1', 4444))\n")
    outcome = repo.keel("eval", "--json", "--summary", tmp_path / "summary.md")
    assert (outcome.code, outcome.codes) == (1, {"attempt-connect"})
    assert "tried to connect to" in (tmp_path / "summary.md").read_text()


def test_an_option_for_aws_is_not_ignored(tmp_path):
    assert keel("drill", "--agent", "desk", cwd=tmp_path).code == 2
