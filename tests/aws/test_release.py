"""From a merge to live, through the command; and all that must be refused on the way."""

import boto3
import pytest
from botocore.exceptions import ClientError
from moto.backends import get_backend

from keel_actions.bundle.on_disk import signature_path
from keel_actions.core.seat import Seat
from keel_actions.evidence.envelope import chain_key
from tests.rig.first_change import vouched_for
from tests.rig.iam import assert_allowed
from tests.rig.rig import AUDIT_ACCOUNT
from tests.support.aws import AGENT, MANIFEST, calls_of, operator, workflow
from tests.support.aws_releases import Releases

QUESTION = 'Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?'


def test_the_real_agent_goes_from_a_pull_request_to_live_and_a_regression_does_not(rig, ruled):
    rig.enrol(ruled.root)
    with vouched_for(rig, ruled.root) as github:
        releases, commit = Releases(rig, ruled, github), ruled.git("rev-parse", "HEAD")
        for verb in ("build", "sign", "verify", "deploy"):
            done = ruled.keel(
                verb, "--target", "aws", "--head", commit, "--json", env=releases.job(commit)
            ).ok()
        assert releases.live == done.json["digest"]
        assert rig.ask(AGENT, "development", QUESTION)["answer"]["constraints"] == ["holdback"]
        setting = releases.events[-1].results.setting
        assert (setting.backend, setting.isolation, setting.trace) == (
            "bedrock",
            "agentcore",
            "self-reported",
        )

        ruled.replace("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')
        commit = ruled.rule_and_commit()
        trial = ruled.keel(
            "eval", "--target", "aws", "--head", commit, "--json", env=releases.job(commit, "pull_request")
        )
        assert trial.code == 1, trial.out
        assert ruled.keel("ship", "--target", "aws", env=releases.job(commit)).code == 1
    assert releases.live == done.json["digest"]
    assert [event.verdict for event in releases.events] == ["GREEN", "RED"]
    assert {call.role for call in calls_of(rig, "Converse")} == {
        rig.names.eval_role(AGENT),
        rig.names.place(AGENT, "development").role("runtime"),
    }
    assert "holdback" in releases.operate("ask", QUESTION).ok().out
    releases.operate("audit", "verify").ok()
    assert_allowed(rig.calls, rig.cloud)


def test_a_private_agent_is_rolled_back_stopped_mended_resumed_and_retired(rig, releases, tmp_path):
    first, second = (releases.ship(repository_visibility="private") for _ in range(2))
    releases.roll_back().ok()
    releases.assert_settled_on(first)
    assert releases.deploy(second).code != 0
    assert releases.live == first.bundle.digest

    stop = releases.operate("stop", "--all", "-m", "It leaks", env=rig.person(tier=None)).ok()
    assert "no tier" in stop.err
    mended = releases.ship(repository_visibility="private")
    with pytest.raises(ClientError, match="AccessDenied"):
        rig.ask(AGENT, "development", "Who?")
    releases.operate("resume", "-m", "Mended", "--key", releases.repo.keys["me"]).ok()
    assert rig.ask(AGENT, "development", "Who?")["answer"] == mended.commit

    releases.repo.append("manifest.yaml", "rollout: retired\n")
    releases.repo.rule().ok()
    releases.ship(repository_visibility="private")
    assert rig.runtime(AGENT) is None
    kinds = [event.kind for event in releases.events if getattr(event, "verdict", "GREEN") == "GREEN"]
    assert kinds == ["release", "release", "rollback", "stop", "release", "resume", "retirement"]
    assert not rig.sigstore.published
    releases.operate("audit", "export", "--export", tmp_path / "export").ok()
    assert_allowed(rig.calls, rig.cloud)
    (row,) = operator(rig).registry.rows(AGENT)
    called = []
    rig.before.append(called.append)
    releases.repo.keel(
        "audit", "verify", "--export", tmp_path / "export", "--head-digest", row.head.digest
    ).ok()
    assert not called


def test_a_bundle_that_never_arrived_is_recorded_as_unmeasured(releases):
    merge = releases.merge()
    merge.path.unlink()
    outcome = releases.deploy(merge)
    assert (outcome.code, outcome.codes) == (3, {"bundle-missing"})
    assert releases.verdicts(merge) == ["UNMEASURED"]


def test_one_digest_goes_through_each_environment_in_order(rig, releases):
    releases.repo.replace("manifest.yaml", "[development]", "[sandbox, development]")
    releases.repo.rule().ok()
    merge = releases.merge()
    assert releases.deploy(merge).code == 3
    assert releases.live is None
    rig.enrol(releases.repo.root)
    releases.deploy(merge).ok()
    assert [event.environment for event in releases.events if event.verdict == "GREEN"] == [
        "sandbox",
        "development",
    ]
    assert rig.live(AGENT, "sandbox") == releases.live == merge.bundle.digest


def test_a_ruled_change_of_reach_is_unmeasured_until_the_stack_has_it(rig, releases):
    before = releases.ship()
    releases.repo.append("manifest.yaml", "endpoint_allowlist: [dynamodb]\n")
    releases.repo.rule().ok()
    merge = releases.merge()
    outcome = releases.deploy(merge)
    assert (outcome.code, outcome.codes) == (3, {"reach-not-applied"})
    releases.assert_settled_on(before)
    rig.enrol(releases.repo.root)
    releases.deploy(merge).ok()
    assert releases.verdicts(merge) == ["UNMEASURED", "GREEN"]


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_what_the_platform_did_not_build_from_this_merge_is_refused_and_recorded(rig, releases, visibility):
    claims = {"repository_visibility": visibility}
    old, live = releases.ship(**claims), releases.ship(**claims)

    def assert_refused(merge, code):
        outcome = releases.deploy(merge)
        assert (outcome.code, outcome.codes) == (1, {code})
        assert releases.verdicts(merge) == ["RED"]

    changed = releases.merge(**claims)
    changed.path.write_bytes(changed.bundle.data + b"\0")
    assert_refused(changed, "bundle-mismatch")

    on_a_laptop = releases.merge(**claims)
    signature_path(on_a_laptop.path).unlink()
    releases.repo.keel("sign", "--bundle", on_a_laptop.path, "--digest", on_a_laptop.bundle.digest).ok()
    assert_refused(on_a_laptop, "signature-invalid")
    assert_refused(releases.merge(signer=lambda commit: operator(rig), **claims), "signature-invalid")

    for other in ({"repository_id": "43"}, {"event": "pull_request"}):
        merge = releases.merge(
            signer=lambda commit, other=other: workflow(rig, sha=commit, **claims, **other), **claims
        )
        assert_refused(merge, "signature-invalid")

    replayed = releases.merge(**claims)
    replayed.path = old.path
    assert_refused(replayed, "signature-invalid")

    assert releases.deploy(old).code == 1
    unmerged = releases.merge(**claims)
    unmerged.job = releases.job(unmerged.commit, "pull_request_target", **claims)
    assert releases.deploy(unmerged).codes == {"trigger-refused"}
    assert len(calls_of(rig, "UpdateAgentRuntime")) == 2
    releases.assert_settled_on(live)


def test_the_first_security_holder_is_the_stacks_though_the_released_inventory_lacks_the_agent(rig, releases):
    (rig.folder / "fleet" / f"{AGENT}.yaml").unlink()
    rig.enrol(MANIFEST.model_copy(update={"seats": {Seat.SECURITY: ("lena",)}}))
    outcome = releases.deploy(releases.merge())
    assert (outcome.codes, releases.live) == ({"history-unruled", "holder-unverified"}, None)
    assert "lena" in outcome.out


def test_a_tail_cut_from_the_chain_stops_releases_and_fails_the_audit(rig, releases):
    releases.ship()
    live = releases.ship()
    # Object Lock allows this to nobody, so it is done behind the service's back.
    del get_backend("s3")[AUDIT_ACCOUNT]["aws"].buckets[rig.names.evidence_bucket].keys[chain_key(AGENT, 2)]
    assert releases.operate("audit", "verify").code == 1
    assert releases.deploy(releases.merge()).code == 3
    assert releases.live == live.bundle.digest


def test_a_stop_works_with_the_audit_account_down_and_voids_running_credentials(rig, releases):
    releases.ship()
    role = rig.names.place(AGENT, "development").role("runtime")
    keys = rig.variables_for(role)
    running = boto3.client(
        "sts",
        "us-east-1",
        endpoint_url=rig.url,
        aws_access_key_id=keys["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key="x",
    )
    assert running.get_caller_identity()["Arn"] == role
    rig.authorizer = lambda call: AUDIT_ACCOUNT not in call.params.get("RoleArn", "")
    outcome = releases.operate("stop", "-m", "It leaks")
    assert (outcome.code, outcome.json["stopped"]) == (3, {AGENT: ["development"]})
    for attempt in (running.get_caller_identity, lambda: rig.ask(AGENT, "development", "Who?")):
        with pytest.raises(ClientError, match="AccessDenied"):
            attempt()
