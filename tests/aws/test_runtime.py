"""The runtime on AgentCore, and the traps of that service."""

import asyncio
import json
import threading
import uuid

import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from keel_actions.agent.channel import TransientError
from keel_actions.agent.manifest import Rollout
from keel_actions.bundle.archive import Bundle
from keel_actions.targets.aws import runtime as runtime_module
from keel_actions.targets.aws import waiting
from keel_actions.targets.protocols import Deployed
from tests.support.aws import AGENT, MANIFEST, calls_of, operator, refusal, tiny_bundle, workflow


@pytest.fixture
def runtime(rig):
    return workflow(rig).runtime(AGENT, "development")


def release(runtime, bundle, endpoint="live"):
    deployed = runtime.upload(bundle, None, {})
    runtime.point(endpoint, deployed.version)
    return deployed


def ask(runtime, endpoint="live", prompt="Who?", session=None, meanwhile=lambda: None):
    async def once():
        async with runtime.open(endpoint) as agent:
            meanwhile()
            return await agent.channel.ask(prompt, session or str(uuid.uuid4()))

    return asyncio.run(once())


def test_an_upload_moves_default_at_once_and_live_only_when_told(rig, runtime):
    rig.agentcore.lag = 3
    assert runtime.resolve("live") is None
    first = release(runtime, tiny_bundle("one"))
    second = release(runtime, tiny_bundle("two"), "candidate")
    assert rig.runtime(AGENT).endpoints["DEFAULT"].live == second.version
    assert (runtime.resolve("live"), runtime.resolve("candidate")) == (first, second)
    assert (ask(runtime).answer, ask(runtime, "candidate").answer) == ("one", "two")
    runtime.point("live", second.version)
    assert rig.ask(AGENT, "development", "Who?")["answer"] == "two"


def test_every_update_has_the_stacks_whole_configuration_and_a_pinned_zip(rig, runtime):
    stored = rig.runtime(AGENT).versions["1"].configuration
    network = stored["networkConfiguration"]
    stored["networkConfiguration"] = {"networkMode": "PUBLIC"}
    runtime.upload(tiny_bundle(), None, {})
    (update,) = calls_of(rig, "UpdateAgentRuntime")
    assert update.params["networkConfiguration"] == network
    assert update.params["agentRuntimeArtifact"]["codeConfiguration"]["code"]["s3"]["versionId"]
    assert update.params["roleArn"] == rig.names.place(AGENT, "development").role("runtime")


def test_doing_it_again_makes_no_new_version_object_or_move(rig, runtime):
    assert release(runtime, tiny_bundle()) == release(
        workflow(rig).runtime(AGENT, "development"), tiny_bundle()
    )
    writes = [call.operation for call in rig.calls if call.operation.startswith(("Put", "Update", "Create"))]
    assert writes == ["PutObject", "UpdateAgentRuntime", "CreateAgentRuntimeEndpoint"]


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored.update(networkConfiguration={"networkMode": "PUBLIC"}),
        lambda stored: stored.update(environmentVariables={**stored["environmentVariables"], "EXTRA": "1"}),
    ],
)
def test_a_version_that_does_not_read_back_is_not_used(rig, runtime, change):
    def alter(call):
        if call.operation == "UpdateAgentRuntime":
            change(rig.runtime(AGENT).versions["2"].configuration)

    rig.after.append(alter)
    assert "not as it was set" in refusal(runtime.upload, tiny_bundle(), None, {}).message


def test_a_failed_update_or_move_gives_its_reason_and_a_rerun_mends_it(rig, runtime):
    first = release(runtime, tiny_bundle("one"))
    rig.agentcore.next_failure = "The subnet is in a zone that is not supported"
    assert "not supported" in refusal(runtime.upload, tiny_bundle("two"), None, {}).message
    second = runtime.upload(tiny_bundle("two"), None, {})
    rig.agentcore.next_failure = "No capacity"
    assert "No capacity" in refusal(runtime.point, "live", second.version).message
    assert runtime.resolve("live") == first
    runtime.point("live", second.version)
    assert runtime.resolve("live") == second


def test_a_conflict_is_waited_out_and_a_change_that_never_ends_is_given_up(rig, runtime, monkeypatch):
    rig.fail("bedrock-agentcore-control", "UpdateAgentRuntime", code="ConflictException", status=409)
    deployed = runtime.upload(tiny_bundle(), None, {})
    rig.agentcore.lag = 10**6
    monkeypatch.setattr(waiting, "_PATIENCE", 0.1)
    assert "Gave up waiting" in refusal(runtime.point, "live", deployed.version).message


def test_the_quota_of_versions_is_unmeasured(rig, runtime):
    rig.agentcore.max_versions = 1
    finding = refusal(runtime.upload, tiny_bundle(), None, {})
    assert finding.nature.value == "UNMEASURED"
    assert "quota" in finding.fix


def test_other_bytes_under_the_bundles_name_are_never_deployed(rig, runtime):
    bundle, place = tiny_bundle(), rig.names.place(AGENT, "development")
    key = f"{place.artifact_prefix}{bundle.digest}.zip"
    rig.client("s3").put_object(Bucket=place.artifact_bucket, Key=key, Body=tiny_bundle("other").data)
    assert refusal(runtime.upload, bundle, None, {}).code == "artifact-altered"
    assert not calls_of(rig, "UpdateAgentRuntime")


def test_find_believes_the_zip_and_not_the_versions_label(rig, runtime):
    first, second = (runtime.upload(tiny_bundle(mark), None, {}) for mark in ("one", "two"))
    assert [runtime.find(number) for number in ("1", first.version, "9")] == [None, first, None]
    rig.runtime(AGENT).versions[second.version].configuration["environmentVariables"]["KEEL_BUNDLE"] = (
        first.bundle
    )
    assert refusal(runtime.find, second.version).code == "artifact-altered"


def test_reach_that_the_stack_lacks_or_still_has_is_unmeasured_until_applied(rig):
    def upload(manifest):
        return workflow(rig).runtime(AGENT, "development").upload(tiny_bundle(manifest=manifest), None, {})

    wider = MANIFEST.model_copy(update={"endpoint_allowlist": ("dynamodb",)})
    finding = refusal(upload, wider)
    assert (finding.code, finding.nature.value) == ("reach-not-applied", "UNMEASURED")
    assert not calls_of(rig, "PutObject")
    rig.enrol(wider)
    assert upload(wider).version == "2"
    assert refusal(upload, MANIFEST).code == "reach-not-applied"
    rig.stacks.statuses[rig.names.place(AGENT, "development").stack] = "UPDATE_IN_PROGRESS"
    assert refusal(upload, wider).code == "reach-not-applied"


def test_an_environment_with_no_stack_has_nothing_live_and_takes_no_release(rig):
    runtime = operator(rig).runtime(AGENT, "staging")
    assert (runtime.resolve("live"), runtime.stopped(), runtime.remove()) == (None, None, None)
    assert refusal(runtime.upload, tiny_bundle(), None, {}).code == "not-enrolled"


def test_remove_takes_the_endpoints_first_and_may_be_repeated(rig, runtime):
    runtime.point("candidate", release(runtime, tiny_bundle()).version)
    runtime.remove()
    runtime.remove()
    assert (rig.runtime(AGENT), runtime.resolve("live")) == (None, None)
    assert refusal(runtime.upload, tiny_bundle(), None, {}).code == "not-enrolled"
    rig.enrol(MANIFEST.model_copy(update={"rollout": Rollout.RETIRED}))
    assert workflow(rig).runtime(AGENT, "development").remove() is None
    rig.enrol(MANIFEST)
    assert workflow(rig).runtime(AGENT, "development").upload(tiny_bundle(), None, {}).version == "2"


def test_a_session_that_kept_its_old_code_gives_no_answer(rig, runtime):
    session = str(uuid.uuid4())
    release(runtime, tiny_bundle("one"))
    assert ask(runtime, session=session).answer == "one"
    release(runtime, tiny_bundle("two"))
    assert rig.ask(AGENT, "development", "Who?", session)["answer"] == "one"
    reply = ask(runtime, session=session)
    assert (reply.status, reply.answer, reply.bundle) == ("error", None, tiny_bundle("one").digest)


def test_a_reply_that_names_no_bundle_is_no_answer(runtime):
    release(runtime, tiny_bundle(replies={"Who?": {"answer": "me", "bundle": None}}))
    assert (ask(runtime).status, ask(runtime).answer) == ("error", None)


def test_an_agent_that_will_not_start_fails_as_itself_and_not_as_the_one_it_displaced(runtime):
    broken = tiny_bundle(server=b"import a_missing_module")
    good = release(runtime, tiny_bundle(), "candidate")
    reply = ask(runtime, "candidate", meanwhile=lambda: release(runtime, broken, "candidate"))
    assert reply.bundle == broken.digest != good.bundle
    reply = ask(runtime, "candidate")
    assert (reply.status, reply.bundle) == ("error", broken.digest)
    assert "a_missing_module" in reply.error


@pytest.mark.parametrize("status", [402, 409, 429, 500])
def test_what_may_pass_is_transient_and_is_sent_once(rig, runtime, monkeypatch, status):
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    release(runtime, tiny_bundle())
    rig.fail("bedrock-agentcore", status=status, code="ThrottlingException")
    with pytest.raises(TransientError):
        ask(runtime)
    assert len(calls_of(rig, "InvokeAgentRuntime")) == 1


def test_a_question_that_times_out_is_sent_once(rig, runtime, monkeypatch):
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    assert runtime_module.INVOKE_CONFIG.read_timeout > Config().read_timeout
    monkeypatch.setattr(
        runtime_module, "INVOKE_CONFIG", runtime_module.INVOKE_CONFIG.merge(Config(read_timeout=0.3))
    )
    release(runtime, tiny_bundle())
    over = threading.Event()
    rig.after.append(lambda call: call.service == "bedrock-agentcore" and over.wait(30))
    with pytest.raises(TransientError, match="timeout"):
        ask(runtime)
    over.set()
    assert len(calls_of(rig, "InvokeAgentRuntime")) == 1


def test_a_stop_refuses_callers_outlasts_a_deploy_and_ends_with_resume(rig, runtime):
    release(runtime, tiny_bundle("one"))
    on_call = operator(rig).runtime(AGENT, "development")
    rig.fail("s3", times=None)
    on_call.stop('lena: it "leaks" \N{EM DASH} now')
    rig.before.clear()
    fixed = release(runtime, tiny_bundle("two"), "candidate")
    assert ask(runtime, "candidate").answer == "two"
    runtime.point("live", fixed.version)
    with pytest.raises(ClientError, match="AccessDenied"):
        rig.ask(AGENT, "development", "Who?")
    assert 'it "leaks"' in refusal(ask, on_call).message
    on_call.resume()
    assert ask(on_call).answer == "two"
    assert on_call.resolve("live") == Deployed(fixed.version, tiny_bundle("two").digest)


def test_a_stop_that_half_fails_says_so_and_still_reads_as_stopped(rig):
    on_call = operator(rig).runtime(AGENT, "development")
    rig.fail("bedrock-agentcore-control", "PutResourcePolicy")
    assert refusal(on_call.stop, "why").code == "aws-failed"
    assert on_call.stopped() is not None


def test_the_stand_in_refuses_what_agentcore_would(rig, runtime):
    control, stored = rig.client("bedrock-agentcore-control"), rig.runtime(AGENT).versions["1"].configuration
    with pytest.raises(ClientError, match="ValidationException"):
        control.create_agent_runtime(agentRuntimeName="has-a-hyphen", **stored)
    network = json.loads(json.dumps(stored["networkConfiguration"]))
    network["networkModeConfig"]["requireServiceS3Endpoint"] = False
    with pytest.raises(ClientError, match="requireServiceS3Endpoint"):
        control.create_agent_runtime(agentRuntimeName="fine", **{**stored, "networkConfiguration": network})
    private = Bundle(
        tiny_bundle().data.replace(
            (0o100644 << 16).to_bytes(4, "little"), (0o100600 << 16).to_bytes(4, "little")
        )
    )
    assert "644 or 755" in refusal(runtime.upload, private, None, {}).message
