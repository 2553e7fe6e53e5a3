"""What act does not enforce, read from the files."""

import re

import pytest
import yaml

from keel_actions.cli.action import ACTIONS
from keel_actions.github.actions import MAX_SHARDS
from scripts import actions_reference
from tests.support.cli import ROOT


def read(path):
    return yaml.load((ROOT / path).read_text(), yaml.BaseLoader)


AGENT = read(".github/workflows/agent.yml")
JOBS = AGENT["jobs"]
ACTION_FILES = {name: "action.yml" if name == "keel" else f"actions/{name}/action.yml" for name in ACTIONS}
SECRET_INPUTS = {"token": "GITHUB_TOKEN", "headers": "KEEL_EVAL_HEADERS"}
READ = {"contents": "read"}
IDENTITY = {**READ, "id-token": "write"}


def test_only_the_jobs_that_assume_a_role_have_an_identity():
    assert AGENT["permissions"] == {}
    assert {name: job["permissions"] for name, job in JOBS.items()} == {
        "platform-check": READ,
        "ask": IDENTITY,
        "build": READ,
        "release": IDENTITY,
        "eval-gate": IDENTITY,
    }


def test_the_caller_grants_what_the_jobs_need_and_passes_no_secret():
    caller = read("template-repo/.github/workflows/keel.yml")
    assert caller["permissions"] == {}
    assert set(caller["on"]) == {"pull_request", "merge_group", "push"}
    uses = "platform/keel/.github/workflows/agent.yml@v1"
    assert caller["jobs"] == {"keel": {"uses": uses, "permissions": IDENTITY}}


def test_the_required_checks_cannot_be_skipped():
    assert not {"if", "needs"} & set(JOBS["platform-check"])
    assert JOBS["eval-gate"]["if"] == "always()"
    for name in ("platform-check", "eval-gate"):
        last = JOBS[name]["steps"][-1]
        assert last["uses"] == f"$/actions/{name}"
        assert "if" not in last


@pytest.mark.parametrize("name", JOBS)
def test_a_job_takes_nothing_from_the_caller(name):
    job = JOBS[name]
    assert job["runs-on"] == "ubuntu-24.04"
    assert "timeout-minutes" in job
    assert not {"environment", "container", "continue-on-error", "env"} & set(job)
    assert not re.search(r"\b(vars|secrets)\.|inputs\.(?!shards)", yaml.dump(job))
    for step in job["steps"]:
        assert not {"run", "continue-on-error"} & set(step)
        assert re.fullmatch(r"\$/actions/[\w-]+|actions/[\w-]+@[0-9a-f]{40}", step["uses"])
        if step["uses"].startswith("actions/checkout@"):
            assert step["with"]["persist-credentials"] == "false"
            assert "ref" not in step["with"]


def test_steps_use_only_inputs_and_outputs_that_the_actions_declare():
    """actionlint cannot follow `$/`, and GitHub only warns."""
    for job in JOBS.values():
        for step in (step for step in job["steps"] if step["uses"].startswith("$/")):
            action = read(f"{step['uses'][2:]}/action.yml")
            assert set(step.get("with", ())) <= set(action["inputs"])
            used = re.findall(rf"steps\.{step.get('id')}\.outputs\.([\w-]+)", str(job))
            assert set(used) <= set(action["outputs"])


def test_releases_wait_for_each_other():
    assert JOBS["release"]["concurrency"] == {"group": "keel-release", "queue": "max"}


def test_each_shard_has_an_output_for_its_digest():
    outputs = JOBS["ask"]["outputs"]
    assert list(outputs) == [f"shard-{number}" for number in range(1, MAX_SHARDS + 1)]
    assert all(f"matrix.shard == {name.removeprefix('shard-')} " in outputs[name] for name in outputs)


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_hands_each_input_to_the_bootstrap_through_the_environment(name):
    action = read(ACTION_FILES[name])
    (step,) = action["runs"]["steps"]
    assert re.fullmatch(rf'exec python3 -I "\$GITHUB_ACTION_PATH/[\w./]+/bootstrap\.py" {name}', step["run"])
    # A version manager's python3 obeys files in the folder that it starts in.
    assert step["working-directory"] == "${{ runner.temp }}"
    variables = {key: f"KEEL_INPUT_{key.upper().replace('-', '_')}" for key in action["inputs"]}
    variables |= {key: name for key, name in SECRET_INPUTS.items() if key in variables}
    assert step["env"] == {variable: f"${{{{ inputs.{key} }}}}" for key, variable in variables.items()}


def test_the_reference_is_up_to_date():
    assert actions_reference.PAGE.read_text() == actions_reference.page(), "run `make docs`"
