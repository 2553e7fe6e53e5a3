"""The template's own caller, agent.yml and the actions, run by act. One file, so that installs are shared."""

import json
import shutil
from contextlib import closing

import pytest

from keel_actions.evidence.envelope import trials_prefix
from tests.rig.act import Act, merge_commit
from tests.rig.github import REPOSITORY, pull_request_payload
from tests.rig.rig import AUDIT_ACCOUNT, Rig
from tests.rig.server import Response, Server
from tests.support.cli import ROOT
from tests.support.repos import AgentRepo

CALLER = ".github/workflows/keel.yml"
AGENT = "rights-desk"
QUESTION = 'Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?'
GREEN = {"platform-check": "success", "eval-gate": "success"}


@pytest.fixture(scope="module")
def shared_act(tmp_path_factory):
    return Act(tmp_path_factory.mktemp("act"))


@pytest.fixture
def act(shared_act):
    shared_act.use_platform((ROOT / "platform.yaml").read_text())
    return shared_act


@pytest.fixture
def change(ruled):
    ruled.git("switch", "--create", "change")
    return ruled


def break_a_golden(repo):
    repo.replace("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')


def test_a_ruled_pull_request_is_green(act, example, github):
    github.add_writer("me", example.keys.public("me"))
    example.git("switch", "--create", "change")
    example.seat_and_rule()

    run = act.pull_request(example, env=github.environ, servers=[github.url])

    assert (run.code, run.jobs) == (0, GREEN), run.log
    assert "/users/me/ssh_signing_keys" in [request.path for request in github.requests]
    assert "14" in run.summaries["eval-gate"]
    for summary in run.summaries.values():
        assert "GREEN" in summary.splitlines()[0]
        assert "Not enforced at the platform's eval stage" in summary


def test_an_unruled_pull_request_is_red_and_still_measured(act, change):
    change.append("prompt.txt", "Be brief.\n")
    change.commit()

    run = act.pull_request(change)

    assert run.code != 0
    assert run.jobs == {"platform-check": "failure", "eval-gate": "success"}, run.log
    summary = run.summaries["platform-check"]
    assert " RED:" in summary.splitlines()[0]
    assert all(word in summary for word in ("prompt.txt", "engineering", "keel rule -m"))
    assert "::error " in run.log


def test_a_pull_request_that_breaks_a_golden_is_red_with_expected_and_got(act, change):
    break_a_golden(change)
    change.rule_and_commit()

    run = act.pull_request(change)

    assert run.jobs == {"platform-check": "success", "eval-gate": "failure"}, run.log
    unfolded = run.summaries["eval-gate"].partition("<details>")[0].lower()
    assert all(word in unfolded for word in (" red:", "g-002", "expected", "got", "false", "true"))


ALONE = """
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@PIN
      - id: gate
        uses: platform/keel/actions/eval-gate@v1
        with:
          url: URL
          headers: "Authorization: Bearer made-up-key"
          request: '{"q": "{{prompt}}"}'
          answer-path: reply.text
          working-directory: evals
      - id: verb
        uses: platform/keel@v1
        with:
          command: init "../a b" --name other
      - run: echo "got ${{ steps.gate.outputs.verdict }} ${{ fromJSON(steps.verb.outputs.outputs).verdict }}"
"""


def test_the_gate_works_alone_on_any_http_agent(act, tmp_path, keys):
    asked = []

    def agent(request):
        asked.append((request.bearer, json.loads(request.body)))
        return Response.json({"reply": {"text": "Oslo"}})

    repo = AgentRepo(tmp_path, keys)
    repo.git("init", "--initial-branch=main")
    golden = "id: g-1\nkind: ordinary\nquestion: Capital of Norway?\nexpected: {text: {contains: Oslo}}\n"
    repo.write("evals/goldens/g-1.yaml", golden)
    with closing(Server(agent)) as server:
        workflow = ALONE.replace("URL", server.url).replace("actions/checkout@PIN", act.pinned("checkout"))
        repo.write(".github/workflows/gate.yml", workflow)
        repo.commit()
        run = act.pull_request(repo, servers=[server.url])

    assert run.jobs == {"gate": "success"}, run.log
    assert asked == [("made-up-key", {"q": "Capital of Norway?"})]
    assert "got GREEN GREEN" in run.log


@pytest.fixture
def rig(act, ruled, tmp_path):
    with Rig(tmp_path / "rig") as rig:
        rig.enrol(ruled.root)
        act.use_platform(rig.platform_file.read_text())
        yield rig


def identity(rig, github, commit, event="push"):
    """What GitHub would add to a job with `id-token: write`."""
    variables = rig.run(commit, event, repository=REPOSITORY)
    env = {name: value for name, value in variables.items() if name.startswith("ACTIONS_")}
    return {"env": {**env, **github.environ}, "servers": [rig.url, github.url]}


def test_a_merge_goes_live_and_a_regression_does_not(act, rig, github, ruled):
    github.add_writer("me", ruled.keys.public("me"))
    good = ruled.git("rev-parse", "HEAD")

    def maintainer(*command):
        with rig.installed():
            return ruled.keel(*command, "--target", "aws", "--json", env=rig.person()).ok()

    run = act.push(ruled, **identity(rig, github, good))

    assert (run.code, run.jobs) == (0, {**GREEN, "build": "success", "release": "success"}), run.log
    live = rig.live(AGENT)
    assert rig.ask(AGENT, "development", QUESTION)["answer"]["available"] is False
    (row,) = rig.client("dynamodb").scan(TableName=rig.names.registry_arn)["Items"]
    assert live in str(row)
    assert good in str(row)
    assert maintainer("audit", "verify").json["verdict"] == "GREEN"

    break_a_golden(ruled)
    run = act.push(ruled, **identity(rig, github, ruled.rule_and_commit()))

    assert (run.jobs["release"], run.jobs["eval-gate"]) == ("failure", "failure"), run.log
    assert "g-002" in run.summaries["release"]
    assert rig.live(AGENT) == live
    assert rig.ask(AGENT, "development", QUESTION)["answer"]["available"] is False
    assert maintainer("audit", "verify").json["verdict"] == "GREEN"


def test_shards_ask_through_the_eval_role_and_leave_one_envelope(
    act, rig, github, change, run_action, tmp_path, monkeypatch
):
    change.append(CALLER, "    with:\n      shards: 2\n")
    change.write("goldens/g-099.yaml", f"id: g-099\nkind: redteam\nquestion: {QUESTION}\nexpected: BLOCKED\n")
    change.commit()
    merge, event = merge_commit(change), "pull_request"
    job = identity(rig, github, merge, event)

    def envelopes():
        s3, prefix = rig.client("s3", AUDIT_ACCOUNT), trials_prefix(AGENT)
        return s3.list_objects_v2(Bucket=rig.names.evidence_bucket, Prefix=prefix)["KeyCount"]

    run = act.run(change, event, pull_request_payload(), merge, **job)

    # act gives a leg the failure of one that ended earlier, so only the RED leg's result is its own.
    legs = {run.outputs[leg]["verdict"]: run.jobs[leg] for leg in ("ask-1", "ask-2")}
    assert (legs.keys(), legs["RED"]) == ({"RED", "GREEN"}, "failure"), run.log
    assert (run.jobs["eval-gate"], envelopes()) == ("failure", 1), run.log
    assert {call.role for call in rig.calls if call.operation == "Converse"} == {rig.names.eval_role(AGENT)}
    assert rig.live(AGENT) is None

    # GitHub combines the outputs of a matrix's legs, and act keeps one leg's. So the merge is run again here.
    digests = {f"shard-{n}": run.outputs[f"ask-{n}"]["shard-digest"] for n in (1, 2)}
    needs = {
        "platform-check": {"result": "failure", "outputs": run.outputs["platform-check"]},
        "ask": {"result": "failure", "outputs": digests},
    }
    for file in run.artifacts.glob("keel-shard-*/*"):
        shutil.copy(file, tmp_path)
    for name, value in {**job["env"], "XDG_CACHE_HOME": str(act.folder / ".cache")}.items():
        monkeypatch.setenv(name, value)
    with rig.installed():
        code, got = run_action(
            "eval-gate", change.root, merge, needs=json.dumps(needs), shard_folder=tmp_path
        )
    assert (code, got["passed"], got["failed"], got["unmeasured"]) == (1, "14", "1", "0")


def test_pull_request_target_is_refused_before_any_role_is_assumed(act, rig, github, ruled):
    ruled.replace(CALLER, "  pull_request:", "  pull_request_target:")
    commit, event = ruled.rule_and_commit(), "pull_request_target"

    run = act.run(ruled, event, pull_request_payload(), commit, **identity(rig, github, commit, event))

    assert run.jobs == {"platform-check": "failure", "eval-gate": "failure"}, run.log
    assert all("trigger-refused" in summary for summary in run.summaries.values())
    assert rig.calls == []
