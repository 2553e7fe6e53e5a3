"""Which role a run or a person gets, and when."""

import os
from pathlib import Path

import pytest

from keel_actions.targets.aws.profiles import open_profile
from keel_actions.targets.aws.target import open_target
from tests.rig.rig import AGENT_ACCOUNT, PRODUCTION_ACCOUNT
from tests.rig.wire import model
from tests.support.aws import AGENT, COMMIT, calls_of, operator, refusal, roles_assumed, tiny_bundle, workflow

KEY = f"{AGENT}/release/example"


def test_opening_a_target_needs_no_credentials_and_calls_nothing(rig):
    for environ in ({"GITHUB_ACTIONS": "true"}, {"AWS_PROFILE": "absent"}):
        assert open_target(rig.platform, AGENT, None, environ).machine.python == rig.platform.python
    assert rig.calls == []


def test_a_push_to_the_default_branch_takes_each_role_once_and_only_when_needed(rig):
    target = workflow(rig)
    target.audit.get(KEY)
    assert roles_assumed(rig) == {rig.names.recorder_role(AGENT)}
    target.runtime(AGENT, "production").resolve("live")
    target.runtime(AGENT, "production").resolve("candidate")
    assert [call.params["RoleArn"] for call in calls_of(rig, "AssumeRoleWithWebIdentity")] == [
        rig.names.recorder_role(AGENT),
        rig.names.place(AGENT, "production").role("deploy"),
    ]
    assert refusal(target.model_session).code == "trigger-refused"


@pytest.mark.parametrize("event", ["pull_request", "merge_group"])
def test_a_pull_request_reads_and_evaluates_but_never_deploys(rig, event):
    target = workflow(rig, event)
    target.audit.get(KEY)
    rig.script = b"lines: [{question: Hello, answer: Hi}]"
    reply = (
        target.model_session()
        .client("bedrock-runtime", region_name="us-east-1")
        .converse(
            modelId="example.model-v1",
            messages=[{"role": "user", "content": [{"text": "Hello"}]}],
            guardrailConfig={"guardrailIdentifier": "keelbaseline", "guardrailVersion": "1"},
        )
    )
    assert reply["output"]["message"]["content"] == [{"text": "Hi"}]
    runtime = target.runtime(AGENT, "development")
    assert refusal(runtime.upload, tiny_bundle(), None, {}).code == "trigger-refused"
    assert refusal(list, target.registry.rows(AGENT)).code == "trigger-refused"
    assert roles_assumed(rig) == {rig.names.reader_role(AGENT), rig.names.eval_role(AGENT)}


@pytest.mark.parametrize(
    ("event", "claims"),
    [
        ("pull_request_target", {}),
        ("workflow_dispatch", {}),
        ("workflow_run", {}),
        ("push", {"ref": "refs/heads/feature"}),
        ("push", {"ref": "refs/tags/main"}),
        ("push", {"runner_environment": "self-hosted"}),
    ],
)
def test_any_other_run_gets_no_role(rig, event, claims):
    target = workflow(rig, event, **claims)
    runtime = target.runtime(AGENT, "development")
    for attempt in (
        lambda: target.audit.get(KEY),
        target.model_session,
        lambda: target.signer,
        runtime.stopped,
    ):
        assert refusal(attempt).code == "trigger-refused"
    assert rig.calls == []


def test_a_job_with_no_token_is_unmeasured_and_does_not_use_the_runners_keys(rig, monkeypatch):
    for name, value in rig.variables_for(f"arn:aws:iam::{AGENT_ACCOUNT}:role/runner").items():
        monkeypatch.setenv(name, value)
    environ = {name: value for name, value in rig.run(COMMIT, "pull_request").items() if "TOKEN" not in name}
    finding = refusal(open_target(rig.platform, AGENT, None, environ).audit.get, KEY)
    assert (finding.code, finding.nature.value) == ("aws-credentials", "UNMEASURED")
    assert "fork" in finding.fix
    assert rig.calls == []


def test_credentials_are_renewed_with_a_new_token_before_they_expire(rig):
    rig.sts.lifetime = 60
    issued = []
    rig.after.append(lambda call: call.service == "oidc" and issued.append(call))
    store = workflow(rig).audit
    store.get(KEY)
    before = len(issued), len(calls_of(rig, "AssumeRoleWithWebIdentity"))
    store.get(KEY)
    assert len(issued) > before[0]
    assert len(calls_of(rig, "AssumeRoleWithWebIdentity")) > before[1]


def test_a_passing_failure_of_the_issuer_is_ridden_out_and_a_lasting_one_hides_the_secret(rig):
    rig.fail("oidc", times=2)
    assert workflow(rig).audit.get(KEY) is None
    rig.fail("oidc", times=None)
    environ = rig.run(COMMIT)
    target = open_target(rig.platform, AGENT, None, environ)
    finding = refusal(target.audit.get, KEY)
    assert finding.code == "aws-credentials"
    assert environ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] not in f"{finding} {target}"


def test_a_refused_role_says_what_to_enrol(rig):
    rig.sts.roles.clear()
    finding = refusal(workflow(rig, repository_id="77").audit.get, KEY)
    assert finding.code == "aws-denied"
    assert rig.names.recorder_role(AGENT) in finding.message
    assert "repository id 77" in finding.fix


def test_in_actions_the_environment_cannot_redirect_aws(rig, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", rig.url)
    real = rig.platform.model_copy(update={"aws": rig.platform.aws.model_copy(update={"endpoint_url": None})})
    # Only the client's address is looked at; it sends nothing.
    client = open_target(real, AGENT, None, rig.run(COMMIT, "pull_request")).model_session().client("sts")
    assert client.meta.endpoint_url.endswith(".amazonaws.com")


def test_a_person_is_announced_once_and_acts_as_each_accounts_operator(rig, capsys):
    target = operator(rig, "staging")
    target.audit.get(KEY)
    target.runtime(AGENT, "production").resolve("live")
    assert capsys.readouterr().err == f"... AWS profile on-call: account {AGENT_ACCOUNT}, tier staging\n"
    assert f"arn:aws:iam::{PRODUCTION_ACCOUNT}:role/keel-operator" in roles_assumed(rig)


def test_a_profile_with_no_tier_reads_and_changes_nothing(rig, capsys):
    target = operator(rig, None)
    assert target.audit.get(KEY) is None
    assert "no tier, so read-only" in capsys.readouterr().err
    runtime = target.runtime(AGENT, "development")
    for attempt in (
        lambda: target.audit.put_once(KEY, b""),
        lambda: runtime.point("live", "1"),
        runtime.resume,
    ):
        finding = refusal(attempt)
        assert finding.code == "profile-read-only"
        assert "keel_tier = " in finding.fix
    assert not [call for call in rig.calls if call.operation.startswith(("Put", "Create", "Delete"))]


def test_a_profile_with_no_tier_can_stop_and_record_it_but_not_resume(rig):
    target = operator(rig, None)
    runtime = target.runtime(AGENT, "production")
    runtime.stop("it leaks")
    assert target.audit.put_once(KEY, b"stopped")
    assert refusal(runtime.resume).code == "profile-read-only"
    assert runtime.stopped() == "it leaks"


def test_a_profile_with_no_tier_may_still_renew_its_own_sign_in(rig):
    profile = open_profile(None, rig.platform, rig.person(None))
    assert profile.refuse_write(model("sso-oidc").operation_model("CreateToken")) is None
    assert (
        refusal(profile.refuse_write, model("iam").operation_model("CreateRole")).code == "profile-read-only"
    )


def test_a_profile_does_not_change_an_environment_above_its_tier(rig):
    target = operator(rig, "development")
    target.runtime(AGENT, "development").point("live", "1")
    assert refusal(target.runtime(AGENT, "production").point, "live", "1").code == "profile-read-only"


@pytest.mark.parametrize(
    "typed", ["Production", '"production"', "production  # careful", "production ; careful"]
)
def test_the_tier_may_be_typed_as_people_type_it(rig, typed):
    assert open_profile(None, rig.platform, rig.person(typed)).tier == "production"


def test_an_unknown_tier_or_profile_or_a_broken_file_is_named(rig):
    finding = refusal(open_profile, None, rig.platform, rig.person("prod"))
    assert '"prod"' in finding.message
    assert "production" in finding.fix
    environ = rig.person()
    assert "nobody" in refusal(open_profile, "nobody", rig.platform, environ).message
    Path(environ["AWS_CONFIG_FILE"]).write_text("keel_tier = production")
    assert environ["AWS_CONFIG_FILE"] in refusal(open_profile, None, rig.platform, environ).message


def test_keys_in_the_environment_do_not_borrow_the_default_profiles_tier(rig, tmp_path):
    (tmp_path / "config").write_text("[default]\nkeel_tier = production\n")
    environ = {**os.environ, "AWS_CONFIG_FILE": str(tmp_path / "config")}
    assert open_profile(None, rig.platform, environ).tier == "production"
    assert open_profile(None, rig.platform, {**environ, "AWS_ACCESS_KEY_ID": "example"}).tier is None
