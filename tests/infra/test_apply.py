import io
import zipfile
from contextlib import closing

import pytest
import yaml

from keel_actions.core.progress import Silent
from keel_actions.fleet.inventory import load_fleet
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.apply import placeholder_zip, roll_out
from keel_actions.targets.aws.names import platform_role, reach_digest
from keel_actions.targets.aws.sessions import role_session
from tests.rig.github import GitHub
from tests.rig.iam import Simulator
from tests.rig.rig import AGENT_ACCOUNT, AUDIT_ACCOUNT, PRODUCTION_ACCOUNT
from tests.support.aws_releases import Releases, small_repository

READS_A_TABLE = "access:\n  read:\n    dynamodb: [titles]\n"


@pytest.fixture
def applied(site):
    site.keel("platform", "apply").ok()
    site.rig.calls.clear()
    return site


@pytest.fixture
def clone(applied, example):
    applied.enrol()
    example.git("remote", "add", "origin", "git@example.com:Acme/rights-desk.git")
    return example


@pytest.fixture
def github(keys):
    with closing(GitHub("acme/rights-desk")) as server:
        server.add_writer("me", keys.public("me"))
        yield server


def changed(outcome):
    return {(stack, action, resource) for _, stack, action, resource, _ in outcome.json["changes"]}


def reach(site):
    place = site.rig.names.place("rights-desk", "development")
    return site.stacks.cloud.outputs[AGENT_ACCOUNT, place.stack]["ReachDigest"]


def test_an_empty_organisation_is_previewed_then_applied_once(site):
    preview = site.keel("platform", "preview", tier=None).ok()
    assert site.writes() == []
    assert f"account {AUDIT_ACCOUNT}, no tier" in preview.err

    first = site.keel("platform", "apply").ok()
    assert changed(first) == changed(preview)
    assert first.json["headline"] == "6 stacks changed, 0 current"
    baseline = site.stacks.cloud.outputs[AGENT_ACCOUNT, "keel-account"]["GuardrailId"]
    assert baseline in first.json["notes"][0]

    site.rig.calls.clear()
    assert site.keel("platform", "apply").ok().json["changed"] == 0
    assert "CreateChangeSet" not in site.writes()

    site.edit(guardrails=[{"id": baseline, "version": "1"}])
    approved = site.keel("platform", "apply").ok()
    assert ("keel-account", "Modify", "Models") in changed(approved)
    assert approved.json["notes"] == []


def test_the_lines_for_two_accounts_guardrails_can_be_pasted_at_once(site):
    site.stacks.cloud = site.rig.cloud
    accounts = {"development": AGENT_ACCOUNT, "production": PRODUCTION_ACCOUNT}
    site.edit(environments={name: {"tier": name, "account": account} for name, account in accounts.items()})

    def notes():
        return site.keel("platform", "apply", profiles=["audit", "agents", "production"]).ok().json["notes"]

    home, further = (yaml.safe_load(note.splitlines()[-1]) for note in notes())
    site.edit({"guardrail_ids": further}, **home)
    assert notes() == []


def test_a_preview_of_a_change_leaves_nothing_behind(applied):
    applied.edit({"monthly_budget": 900})
    assert changed(applied.keel("platform", "preview").ok()) == {("keel-account", "Modify", "Budget")}
    assert applied.writes() == ["CreateChangeSet", "DeleteChangeSet"]


@pytest.mark.parametrize("tier", [None, "sandbox"])
def test_a_profile_below_the_tier_changes_nothing(site, tier):
    outcome = site.keel("platform", "apply", tier=tier)
    assert "keel_tier = development" in outcome.findings[0]["fix"]
    assert outcome.code != 0
    assert site.writes() == []


def test_an_account_with_no_profile_is_unmeasured(site):
    outcome = site.keel("platform", "apply", profiles=["audit"])
    assert (outcome.code, outcome.codes, outcome.json["changed"]) == (3, {"setup-unseen"}, 2)


def test_a_failed_first_apply_names_its_cause_and_stops(site):
    site.stacks.failures["keel-audit"] = "The bucket's name is taken"
    for _ in range(2):
        (finding,) = site.keel("platform", "apply").findings
        assert "Evidence: The bucket's name is taken" in finding["message"]
        assert "delete-stack" in finding["fix"]
    assert set(site.stacks.templates) == {(AUDIT_ACCOUNT, "keel-access")}


def test_a_change_that_rolls_back_is_red_and_can_be_tried_again(applied):
    applied.edit({"monthly_budget": 900})
    for trouble, reason in ((applied.stacks.refusals, "No export"), (applied.stacks.failures, "Throttled")):
        trouble["keel-account"] = reason
        outcome = applied.keel("platform", "apply")
        assert outcome.codes == {"stack-failed"}
        assert reason in outcome.findings[0]["message"]
    assert applied.keel("platform", "apply").ok().json["changed"] == 1
    assert applied.stacks.change_sets == {}


def test_reach_is_applied_only_once_it_is_ruled_on_the_default_branch(applied, clone, github):
    def apply():
        return applied.keel("platform", "apply", "--agent", clone.root, env=github.environ)

    apply().ok()
    clone.seat_and_rule()
    clone.append("manifest.yaml", READS_A_TABLE)
    assert apply().ok().json["changed"] == 0

    clone.commit()
    assert "history-unruled" in apply().codes
    assert reach(applied) == reach_digest(None, "development")

    clone.rule_and_commit("me", "--base", "HEAD~1")
    assert {resource for _, _, resource in changed(apply().ok())} == {"RuntimeGroup", "RuntimeRole"}
    assert reach(applied) != reach_digest(None, "development")


@pytest.mark.parametrize(
    ("login", "cause"),
    [("ivo", "me as its first security holder"), ("me", "is not a signing key of me")],
    ids=["another holder", "another's key in the holder's name"],
)
def test_the_first_change_is_held_against_the_enrolment(applied, clone, github, keys, login, cause):
    github.add_writer("ivo", keys.public("ivo"))
    clone.append("manifest.yaml", READS_A_TABLE)
    clone.keel("seat", login, "--key", keys.public("ivo"), "--all").ok()
    clone.rule_and_commit("ivo")
    outcome = applied.keel("platform", "apply", "--agent", clone.root, env=github.environ)
    assert (outcome.code, applied.writes()) == (1, [])
    assert cause in outcome.out


def test_without_a_token_the_first_change_is_not_taken_on_trust(applied, clone, github):
    clone.seat_and_rule()
    outcome = applied.keel("platform", "apply", "--agent", clone.root, env={"GITHUB_API_URL": github.url})
    assert (outcome.code, applied.writes(), github.requests) == (3, [], [])
    assert "GH_TOKEN" in outcome.findings[0]["fix"]


def test_once_an_agent_has_shipped_its_history_is_judged_from_there(applied, clone, github, tmp_path_factory):
    def apply():
        return applied.keel("platform", "apply", "--agent", clone.root, env=github.environ)

    applied.stacks.cloud = applied.rig.cloud
    apply().ok()
    small = small_repository(tmp_path_factory.mktemp("small"), clone.keys)
    clone.git("fetch", "--quiet", small.root, "main")
    clone.git("reset", "--quiet", "--hard", "FETCH_HEAD")
    with applied.rig.installed():
        Releases(applied.rig, clone, github.environ).ship(repository="acme/rights-desk")
    # The first holder may leave, or change keys.
    github.keys.clear()
    clone.append("manifest.yaml", READS_A_TABLE)
    clone.rule_and_commit()
    assert apply().ok().json["changed"] == 1

    clone.git("checkout", "--quiet", "--orphan", "rewritten")
    clone.git("rm", "--quiet", "-rf", "rulings")
    clone.rule_and_commit("me", "--first")
    clone.git("branch", "--force", "main")
    outcome = apply()
    assert outcome.codes == {"history-behind"}
    assert "git fetch" in outcome.findings[0]["fix"]


def test_what_was_fetched_counts_and_not_the_local_branch(applied, clone, github):
    def apply():
        return applied.keel("platform", "apply", "--agent", clone.root, env=github.environ).ok()

    clone.seat_and_rule().git("update-ref", "refs/remotes/origin/main", "HEAD")
    clone.append("manifest.yaml", READS_A_TABLE)
    unmerged = clone.rule_and_commit("me", "--base", "HEAD")
    apply()
    assert reach(applied) == reach_digest(None, "development")

    clone.git("update-ref", "refs/remotes/origin/main", unmerged)
    clone.git("update-ref", "refs/heads/main", "HEAD~1")
    assert apply().json["changed"] == 1


def test_empty_seats_bring_no_reach(applied, clone):
    clone.append("manifest.yaml", READS_A_TABLE)
    clone.commit()
    assert applied.keel("platform", "apply", "--agent", clone.root).code == 1
    assert applied.writes() == []


def test_a_clone_of_another_repository_is_refused(applied, clone):
    clone.git("remote", "set-url", "origin", "https://example.com/not-acme/rights-desk")
    assert applied.keel("platform", "apply", "--agent", clone.root).codes == {"inventory-mismatch"}


def test_the_fleets_role_may_make_every_call_of_an_onboarding(applied):
    applied.enrol()
    rig = applied.rig
    rig.authorizer = Simulator(applied.stacks.cloud).allows

    def session(account):
        return role_session(
            rig.names.aws, lambda: {"Credentials": rig.aws.grant(platform_role(account))}, pinned=True
        )

    stacks = agent_stacks(rig.platform, load_fleet(applied.root)["rights-desk"], None)
    sessions = {account: session(account) for account in (AUDIT_ACCOUNT, AGENT_ACCOUNT)}
    report = roll_out(stacks, sessions, execute=True, progress=Silent())
    assert (report.findings, report.data["changed"]) == ([], 3)


def test_render_needs_no_credentials_and_writes_plain_cloudformation(site, tmp_path):
    files = site.keel("platform", "render", "--out", tmp_path / "out", profiles=()).ok().json["files"]
    events = [
        event for file in files for event in yaml.parse((tmp_path / file).read_text(), yaml.CSafeLoader)
    ]
    assert len(files) == 6
    assert not any(isinstance(event, yaml.AliasEvent) for event in events)
    assert site.rig.calls == []


def test_the_placeholder_is_a_readable_program():
    with zipfile.ZipFile(io.BytesIO(placeholder_zip())) as archive:
        (entry,) = archive.infolist()
        assert (entry.filename, entry.external_attr >> 16) == ("placeholder.py", 0o100644)
        compile(archive.read(entry), entry.filename, "exec")


@pytest.mark.parametrize(
    "arguments", [["apply"], ["render"], ["init"], ["init", "--repo", "a/b", "--out", "x"]]
)
def test_options_that_do_not_fit_are_wrong_usage(site, arguments):
    assert site.keel("platform", *arguments, profiles=()).code == 2


def test_a_profile_for_an_account_that_the_platform_does_not_name_stops_everything(site):
    outcome = site.keel("platform", "apply", profiles=("audit", "agents", "production"))
    assert (outcome.code, site.writes()) == (2, [])
    assert PRODUCTION_ACCOUNT in outcome.findings[0]["message"]


def test_a_version_of_the_baseline_guardrail_that_was_never_published_is_red(site):
    site.stacks.cloud = site.rig.cloud
    site.keel("platform", "apply").ok()
    baseline = site.stacks.cloud.outputs[AGENT_ACCOUNT, "keel-account"]["GuardrailId"]
    site.edit(guardrails=[{"id": baseline, "version": "1"}, {"id": baseline, "version": "2"}])
    outcome = site.keel("platform", "apply")
    assert (outcome.codes, "baseline_versions" in outcome.findings[0]["fix"]) == ({"setup-missing"}, True)

    # An account that joins later gets the same numbers.
    accounts = {"development": AGENT_ACCOUNT, "production": PRODUCTION_ACCOUNT}
    environments = {name: {"tier": name, "account": account} for name, account in accounts.items()}
    site.edit(environments=environments, aws={"baseline_versions": 2})
    site.keel("platform", "apply", profiles=("audit", "agents", "production")).ok()
    outputs = site.stacks.cloud.outputs
    assert [outputs[each, "keel-account"]["GuardrailVersion"] for each in accounts.values()] == ["2", "2"]
