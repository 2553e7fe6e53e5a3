import base64
import json
from datetime import UTC, datetime

import pytest

from keel_actions.targets.aws.names import Names
from tests.rig.rig import AGENT_ACCOUNT, AUDIT_ACCOUNT
from tests.rig.server import Response, Server
from tests.rig.wire import AwsError
from tests.support.cli import keel

STEWARDS = [{"login": login, "key": f"ssh-ed25519 {login}"} for login in ("lena", "sam")]
OWN, ACTIONS = "/repos/acme/keel", "/orgs/acme/actions"
RULESET = {
    "enforcement": "active",
    "conditions": {"ref_name": {"include": ["refs/tags/v*"], "exclude": []}},
    "rules": [{"type": "update"}, {"type": "deletion"}],
}
CHECK_ONLY = f"""
repository: acme/keel
stage: check
environments: {{development: {{tier: development}}}}
models: {{id: one, regions: us-east-1}}
guardrails: {{id: baseline, version: 1}}
stewards: {json.dumps(STEWARDS)}
"""


class GitHub(Server):
    """Answers by path, from `pages`: a body, or a status."""

    def __init__(self):
        super().__init__(self._answer)
        self.env = {"GITHUB_API_URL": self.url, "GH_TOKEN": "stand-in"}
        self.pages = {
            OWN: {"id": 7, "full_name": "acme/keel", "default_branch": "main", "private": True},
            f"{OWN}/actions/permissions/access": {"access_level": "organization"},
            f"{OWN}/rulesets": [{"id": 1}],
            f"{OWN}/rulesets/1": RULESET,
            f"{ACTIONS}/permissions/self-hosted-runners": {"enabled_repositories": "none"},
            f"{ACTIONS}/runners": {"total_count": 0, "runners": []},
            "/repos/acme/rights-desk": {"id": 42, "default_branch": "main"},
        }

    def release(self, root):
        content = base64.b64encode((root / "platform.yaml").read_bytes()).decode()
        self.pages[f"{OWN}/contents/platform.yaml"] = {"content": content}

    def _answer(self, request):
        assert request.method == "GET"
        page = self.pages.get(request.path, 404)
        return Response.json({"message": "No"}, page) if isinstance(page, int) else Response.json(page)


@pytest.fixture
def github():
    server = GitHub()
    yield server
    server.close()
    assert not server.crashes


@pytest.fixture
def small(tmp_path, github):
    (tmp_path / "platform.yaml").write_text(CHECK_ONLY)
    github.release(tmp_path)
    return lambda env=github.env: keel("doctor", "--json", cwd=tmp_path, env=env)


def said(outcome):
    return " ".join(finding["message"] for finding in outcome.findings)


def test_stage_check_needs_no_aws(small):
    assert set(small().ok().json["checks"].values()) == {"fine"}


def test_without_a_token_github_is_unknown(small):
    outcome = small(env={})
    assert (outcome.code, len(outcome.findings)) == (3, 1)


@pytest.mark.parametrize(
    ("path", "page", "code", "cause"),
    [
        (f"{OWN}/actions/permissions/access", {"access_level": "none"}, 1, "may call"),
        (f"{OWN}/actions/permissions/access", 403, 3, "with 403"),
        (OWN, 404, 3, "with 404"),
        (f"{OWN}/contents/platform.yaml", 404, 1, "no tag v1"),
        (f"{OWN}/rulesets", [], 1, "can move v1"),
        (f"{OWN}/rulesets/1", {**RULESET, "enforcement": "evaluate"}, 1, "can move v1"),
        (f"{OWN}/rulesets/1", {**RULESET, "rules": [{"type": "deletion"}]}, 1, "can move v1"),
        (f"{ACTIONS}/permissions/self-hosted-runners", {"enabled_repositories": "all"}, 1, "self-hosted"),
        (f"{ACTIONS}/runners", {"total_count": 2}, 3, "cannot tell"),
    ],
)
def test_what_github_lacks_or_hides(small, github, path, page, code, cause):
    github.pages[path] = page
    outcome = small()
    assert outcome.code == code
    assert cause in said(outcome)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("stage: check", "stage: eval", "proves wiring"),
        ("stage: check", "stage: eval\nbackend: {kind: bedrock}", "no aws section"),
        ("stage: check", "stage: check\nend_of_life_warning_days: 5", "not the one at v1"),
        ('"sam"', '"lena"', "two stewards"),
        ("ed25519 sam", "ed25519 lena", "two stewards"),
        ("id: one", "id: one, end_of_life: 2020-01-01", "still in service"),
    ],
)
def test_what_the_policy_lacks(small, tmp_path, old, new, cause):
    (tmp_path / "platform.yaml").write_text(CHECK_ONLY.replace(old, new))
    assert cause in said(small())


def test_an_agent_that_awaits_its_repository_is_sent_to_onboarding(small, tmp_path):
    (tmp_path / "fleet").mkdir()
    (tmp_path / "fleet/new.yaml").write_text("name: new\nrepository: acme/new\nsecurity_holder: lena\n")
    (finding,) = small().findings
    assert (finding["path"], "keel fleet onboard" in finding["fix"]) == ("fleet/new.yaml", True)


@pytest.fixture
def sound(site, github, example):
    site.edit(stewards=STEWARDS)
    site.enrol()
    github.release(site.root)
    example.git("remote", "add", "origin", "https://example.com/acme/rights-desk")
    site.keel("platform", "apply").ok()
    site.keel("platform", "apply", "--agent", example.root).ok()
    policy = site.stacks.templates[AUDIT_ACCOUNT, "keel-audit"]["Resources"]["EvidencePolicy"]["Properties"]
    document = {**policy["PolicyDocument"], "Statement": policy["PolicyDocument"]["Statement"][::-1]}
    bucket, now = Names(site.rig.platform).evidence_bucket, datetime.now(UTC)
    site.rig.client("s3", AUDIT_ACCOUNT).put_bucket_policy(Bucket=bucket, Policy=json.dumps(document))
    guardrail = {
        **dict.fromkeys(
            ("name", "guardrailId", "blockedInputMessaging", "blockedOutputsMessaging"), "baseline"
        ),
        "version": "1",
        "status": "READY",
        "createdAt": now,
        "updatedAt": now,
    }
    handle = site.rig.aws.handle
    handle(
        "bedrock",
        "GetGuardrail",
        lambda call: {**guardrail, "guardrailArn": call.params["guardrailIdentifier"]},
    )
    handle("cloudtrail", "GetTrailStatus", lambda call: {"IsLogging": True})
    handle(
        "sns",
        "ListSubscriptionsByTopic",
        lambda call: {"Subscriptions": [{"SubscriptionArn": "arn:aws:sns"}]},
    )
    site.rig.calls.clear()
    return site


def test_a_sound_set_up_is_green_and_what_is_unseen_is_not(sound, github):
    assert set(sound.keel("doctor", tier=None, env=github.env).ok().json["checks"].values()) == {"fine"}
    assert sound.writes() == []

    assert sound.keel("doctor", profiles=["agents"], env=github.env).code == 3
    sound.rig.authorizer = lambda call: call.operation != "GetTrailStatus"
    outcome = sound.keel("doctor", env=github.env)
    assert (outcome.code, outcome.json["checks"][f"The stack keel-audit in {AUDIT_ACCOUNT}"]) == (
        3,
        "unknown",
    )


def test_changes_by_hand_and_stacks_left_behind_are_named(sound, github):
    def absent(call):
        raise AwsError("ResourceNotFoundException", "No such guardrail", 404)

    handle = sound.rig.aws.handle
    handle("bedrock", "GetGuardrail", absent)
    handle("cloudtrail", "GetTrailStatus", lambda call: {"IsLogging": False})
    handle(
        "sns",
        "ListSubscriptionsByTopic",
        lambda call: {"Subscriptions": [{"SubscriptionArn": "PendingConfirmation"}]},
    )
    sound.rig.client("s3", AUDIT_ACCOUNT).delete_bucket_policy(Bucket=sound.rig.names.evidence_bucket)
    routes = (
        "<item><gatewayId>local</gatewayId></item><item><transitGatewayId>tgw-01</transitGatewayId></item>"
    )
    sound.stacks.ec2["DescribeRouteTables"] = (
        f"<routeTableSet><item><routeSet>{routes}</routeSet></item></routeTableSet>"
    )
    del sound.stacks.statuses[AGENT_ACCOUNT, "keel-eval-rights-desk"]
    sound.edit({"default_branch": "trunk"})
    github.pages["/repos/acme/rights-desk"]["id"] = 99

    found = said(sound.keel("doctor", env=github.env))
    causes = ("no guardrail", "records nothing", "Nobody hears", "The policy of", "a way out: tgw-01.")
    causes += ("no stack keel-eval", f"keel-access in {AUDIT_ACCOUNT} is out of date", "has the id 99")
    assert [cause for cause in causes if cause not in found] == []
