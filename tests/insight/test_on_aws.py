"""keel registry on the rig."""

from tests.rig.first_change import vouched_for
from tests.rig.iam import assert_allowed
from tests.rig.rig import Rig
from tests.support.aws import AGENT, MANIFEST, calls_of, operator
from tests.support.aws_releases import Releases, small_repository


def test_an_operator_sees_every_agent_with_one_sign_in_and_writes_nothing(store, tmp_path, keys):
    repo = small_repository(tmp_path, keys)
    with Rig(tmp_path / "rig") as rig, rig.installed():
        rig.enrol(MANIFEST)
        with vouched_for(rig, repo.root) as github:
            releases = Releases(rig, repo, github)
            releases.ship()
            merge = releases.ship(repository_visibility="private")
        target = operator(rig)
        target.runtime(AGENT, "development").stop("The alarm")
        for agent in (AGENT, "unenrolled"):
            store.call(agent, 3, "development", status="error")
        s3 = rig.client("s3", account=rig.names.aws.audit_account)
        for key in store.target.audit.keys(""):
            s3.put_object(Bucket=rig.names.evidence_bucket, Key=key, Body=store.target.audit.get(key))
        rig.calls.clear()
        done = releases.operate("registry")
        ours, other = done.json["agents"]
        (place,) = ours["environments"]
        assert (place["state"], place["stop"], place["bundle"]) == (
            "stopped",
            "The alarm",
            merge.bundle.digest,
        )
        assert ([flag["name"] for flag in place["flags"]], ours["problems"]) == (["repeated failures"], [])
        assert [entry["verdict"] for entry in ours["history"]] == ["GREEN", "GREEN"]
        assert done.code == 3 and "no agent unenrolled" in other["problems"][0]["message"]
        roles = [call.params["RoleArn"] for call in calls_of(rig, "AssumeRole")]
        assert len(roles) == len(set(roles))
        assert all(
            call.operation.startswith(("Get", "List", "Describe", "Query", "Scan", "Assume"))
            for call in rig.calls
        )
        assert_allowed(rig.calls, rig.cloud)
