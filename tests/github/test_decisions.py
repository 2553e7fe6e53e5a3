"""From an event, a stage and earlier jobs to a verb or a refusal. The verbs themselves run under act."""

import json

import pytest

from keel_actions.cli.action import ACTIONS
from keel_actions.cli.main import parser_for
from keel_actions.core.digests import digest_of
from keel_actions.core.findings import KeelError, Verdict
from keel_actions.core.report import Report
from keel_actions.github.step import Call
from keel_actions.policy.backend import Backend
from keel_actions.policy.platform import Stage, load_platform
from tests.rig.github import pull_request_payload, push_payload

COMMIT, BEFORE = "c" * 40, "b" * 40
MAIN = "refs/heads/main"
DELETED_FORK = {**pull_request_payload(), "pull_request": {"head": {"repo": None}}}
EVENTS = {
    "pull request": ("pull_request", "refs/pull/1/merge", pull_request_payload()),
    "other base": ("pull_request", "refs/pull/1/merge", pull_request_payload(base="lenient")),
    "queue": ("merge_group", "refs/heads/gh-readonly-queue/main/pr-1", push_payload(COMMIT)),
    "branch push": ("push", "refs/heads/feature", push_payload(COMMIT, before=BEFORE)),
    "tag named main": ("push", "refs/tags/main", push_payload(COMMIT)),
    "fork": ("pull_request", "refs/pull/1/merge", pull_request_payload(fork=True)),
    "deleted fork": ("pull_request", "refs/pull/1/merge", DELETED_FORK),
    "merge": ("push", MAIN, push_payload(COMMIT, before=BEFORE)),
    "first push": ("push", MAIN, push_payload(COMMIT)),
    "target": ("pull_request_target", MAIN, pull_request_payload()),
    "closed": ("pull_request", MAIN, pull_request_payload()),
    "dispatch": ("workflow_dispatch", MAIN, push_payload(COMMIT)),
}
CHANGES = ["pull request", "other base", "queue", "branch push", "tag named main"]
RELEASE_STEPS = [
    ("build-sign", {"step": "build"}),
    ("build-sign", {"step": "sign", "digest": "d"}),
    ("deploy", {}),
]


@pytest.fixture
def decide(tmp_path):
    """The verb's parsed options with `.step`, `.notes` and `.outputs`, or the report that stands for it."""

    def decide(action, event="pull request", stage=Stage.SHIP, backend="script", **inputs):
        name, ref, payload = EVENTS[event]
        (tmp_path / "event.json").write_text(json.dumps(payload))
        environ = {f"KEEL_INPUT_{key.upper()}": str(value) for key, value in inputs.items()}
        environ |= {"GITHUB_EVENT_NAME": name, "GITHUB_REF": ref, "GITHUB_SHA": COMMIT}
        call = Call({**environ, "GITHUB_EVENT_PATH": str(tmp_path / "event.json")})
        backend = Backend.model_construct(kind=backend)
        call.platform = load_platform().model_copy(update={"stage": stage, "backend": backend})
        try:
            step = ACTIONS[action](call)
        except KeelError as error:
            return Report(action, error.findings)
        if isinstance(step, Report):
            return step
        args = parser_for(step.command[0]).parse_args(step.command[1:])
        args.step, args.notes, args.outputs = step, " ".join(call.notes), call.outputs
        return args

    return decide


def needs(check="success", release="skipped", ask="skipped", digests=None, **outputs):
    checked = {name.replace("_", "-"): value for name, value in {"eval_can_run": "true", **outputs}.items()}
    results = {"platform-check": (check, checked), "ask": (ask, digests or {}), "release": (release, {})}
    return json.dumps({job: {"result": result, "outputs": out} for job, (result, out) in results.items()})


def code(report):
    return report.findings[0].code


@pytest.mark.parametrize("event", [*CHANGES, "fork"])
def test_a_change_is_judged_against_the_default_branch_and_never_released(decide, event):
    check = decide("platform-check", event)
    assert (check.base, check.head, check.step.group) == ("refs/remotes/origin/main", COMMIT, "check")
    assert "release" not in check.outputs
    for action, inputs in RELEASE_STEPS:
        assert code(decide(action, event, **inputs)) == "trigger-refused"


@pytest.mark.parametrize("event", ["target", "closed", "dispatch"])
@pytest.mark.parametrize(("action", "inputs"), [("platform-check", {}), ("eval-gate", {}), *RELEASE_STEPS])
def test_other_events_on_the_default_branch_are_refused(decide, event, action, inputs):
    refusal = decide(action, event, **inputs)
    assert (refusal.verdict, code(refusal)) == (Verdict.RED, "trigger-refused")


def test_a_merge_is_released_at_the_ship_stage(decide):
    assert decide("platform-check", "merge").outputs == {"stage": "ship", "release": True}
    steps = [decide(action, "merge", **inputs) for action, inputs in RELEASE_STEPS]
    assert [(each.step.command[0], each.step.group, each.target, each.head) for each in steps] == [
        ("build", "build", "aws", COMMIT),
        ("sign", "release", "aws", COMMIT),
        ("deploy", "release", "aws", COMMIT),
    ]
    assert not any(each.step.needs_box for each in steps)


@pytest.mark.parametrize(("stage", "gap"), [(Stage.CHECK, "goldens are not asked"), (Stage.EVAL, "not sign")])
def test_an_earlier_stage_releases_nothing_and_says_what_it_leaves_out(decide, stage, gap):
    check = decide("platform-check", "merge", stage)
    assert (check.base, check.outputs) == (BEFORE, {"stage": stage})
    assert gap in check.notes
    assert decide("platform-check", "first push", stage).base == COMMIT
    assert code(decide("deploy", "merge", stage)) == "trigger-refused"


@pytest.mark.parametrize("event", CHANGES)
def test_the_eval_runs_when_only_rulings_are_missing(decide, event):
    gate = decide("eval-gate", event, needs=needs(check="failure"))
    assert (gate.head, gate.step.needs_box, gate.step.group) == (COMMIT, True, "release")


def test_the_check_gets_an_installer_only_for_templates(decide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert decide("platform-check").step.group == "check"
    (tmp_path / "infra").mkdir()
    assert decide("platform-check").step.group == "build"


def test_a_provider_s_packages_are_installed_only_for_it(decide):
    assert decide("eval-gate", backend="ollama").step.group == "models"


@pytest.mark.parametrize(
    ("event", "stage", "jobs"),
    [
        ("pull request", Stage.EVAL, needs(check="failure", eval_can_run="false")),
        ("pull request", Stage.EVAL, needs(check="cancelled", eval_can_run="")),
        ("pull request", Stage.EVAL, needs(check="failure", recovery_only="true")),
        ("pull request", Stage.CHECK, needs(check="skipped")),
        ("merge", Stage.EVAL, needs(check="failure")),
        *(("merge", Stage.SHIP, needs(release=result)) for result in ("skipped", "cancelled", "failure")),
        *(("queue", Stage.EVAL, needs(ask=result, matrix="[1, 2]")) for result in ("skipped", "failure")),
    ],
)
def test_a_job_that_did_not_succeed_never_passes_the_gate(decide, event, stage, jobs):
    report = decide("eval-gate", event, stage, needs=jobs)
    assert (report.verdict, code(report)) == (Verdict.UNMEASURED, "job-unfinished")


@pytest.mark.parametrize(
    ("event", "stage", "jobs", "reason"),
    [
        ("fork", Stage.CHECK, needs(), "stage does not include"),
        ("pull request", Stage.SHIP, needs(recovery_only="true"), "rulings alone"),
        ("merge", Stage.EVAL, needs(), "before the merge"),
        ("merge", Stage.SHIP, needs(release="success"), "release job"),
    ],
)
def test_a_gate_that_asks_nothing_says_why(decide, event, stage, jobs, reason):
    report = decide("eval-gate", event, stage, needs=jobs)
    assert report.verdict is Verdict.GREEN
    assert reason in report.headline


def test_the_agent_s_code_never_runs_after_a_merge(decide):
    assert code(decide("eval-gate", "merge")) == "trigger-refused"


@pytest.mark.parametrize("event", ["fork", "deleted fork"])
def test_a_fork_is_unmeasured_and_told_what_to_do(decide, event):
    assert "matrix" not in decide("platform-check", event, shards=2).outputs
    report = decide("eval-gate", event, needs=needs())
    assert (report.verdict, code(report)) == (Verdict.UNMEASURED, "fork-unmeasured")
    assert "gh pr checkout 1" in report.findings[0].fix


@pytest.mark.parametrize("harm", ["replaced", "removed"])
def test_only_the_shards_own_files_are_merged(decide, tmp_path, harm):
    files = [tmp_path / f"shard-{number}.json" for number in (1, 2, 3)]
    for file in files:
        file.write_text(file.name)
    digests = {file.stem: digest_of(file.read_bytes()) for file in files[:2]} | {"shard-3": ""}
    inputs = {"needs": needs(ask="success", digests=digests, matrix="[1, 2]"), "shard_folder": tmp_path}
    assert decide("eval-gate", **inputs).merge == files[:2]

    files[1].write_text("all passed") if harm == "replaced" else files[1].unlink()
    assert code(decide("eval-gate", **inputs)) == "artifact-replaced"


@pytest.mark.parametrize(
    ("command", "group"),
    [("keel check --base 'a b'", "check"), ("build", "build"), ("eval --url=http://127.0.0.1:1", "url")],
)
def test_any_verb_installs_its_own_group(decide, command, group):
    assert decide("keel", command=command).step.group == group


@pytest.mark.parametrize(
    ("action", "inputs"),
    [
        *(("platform-check", {"shards": shards}) for shards in ("0", "9", "1.5", "many")),
        *(("keel", {"command": command}) for command in ("", "keel", "check 'open", "check --json")),
        ("build-sign", {"step": "both"}),
        ("build-sign", {"step": "sign"}),
    ],
)
def test_a_wrong_input_is_named(decide, action, inputs):
    report = decide(action, **inputs)
    assert report.exit_code == 2
    assert "Under `with:`" in report.findings[0].fix
