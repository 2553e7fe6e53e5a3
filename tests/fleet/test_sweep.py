import copy
import os
import subprocess
from collections import Counter

import pytest

from keel_actions.fleet.ruleset import mended
from keel_actions.policy.platform import load_platform
from tests.rig.github_app import APP_ID, TROUBLES
from tests.support.fleet import branch_off, conclusions, organisation, summary

PASSED, FAILED = {"platform-check": "success"}, {"platform-check": "failure"}


def unruled(repo, name="change", path="prompt.txt"):
    branch_off(repo, name).append(path, f"Be brief about {name}.\n")
    repo.commit()
    return repo


def test_one_comment_follows_a_change_from_awaited_to_ruled(org, hosted, repo):
    pull = hosted.propose(unruled(repo))
    for _ in range(3):
        hosted.comments.append(
            {"id": next(org.github.ids), "on": 1, "app": None, "body": "No ruling is awaited."}
        )
    assert org.fleet("sweep", "--dry-run").ok().json["changed"] == 2
    assert org.github.writes == []

    org.github.troubles = {"issues/create-comment": ["lost reply"], "checks/create": ["lost reply"]}
    org.fleet("sweep").ok()
    (run,) = hosted.check_runs
    (comment,) = hosted.comments[3:]
    assert conclusions(hosted, pull["sha"]) == FAILED
    assert [(each["path"], each["title"]) for each in run["output"]["annotations"]] == [
        ("prompt.txt", "ruling-missing")
    ]
    assert "- **engineering**: @me" in comment["body"]

    repo.rule_and_commit()
    hosted.take(repo, "change")
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == PASSED
    assert hosted.comments[3:] == [{**comment, "body": "No ruling is awaited."}]
    assert hosted.unmet(pull) == set()

    org.fleet("sweep", "--afresh").ok()
    assert org.github.writes == []


def test_a_green_result_is_withdrawn_when_the_default_branch_drops_its_signer(org, hosted, repo, keys):
    unruled(repo).rule_and_commit()
    pull = hosted.propose(repo)
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == PASSED

    branch_off(repo, "seats").keel(
        "seat", "ivo", "--key", keys.public("ivo"), "--seat=engineering", "--replace"
    ).ok()
    repo.rule_and_commit()
    hosted.take(repo)
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == FAILED
    assert "@ivo" in hosted.comments[0]["body"]


def test_a_change_of_policy_judges_unmoved_heads_again(org, hosted, repo):
    unruled(repo).rule_and_commit()
    pull = hosted.propose(repo)
    org.fleet("sweep").ok()
    org.edit(guardrails=[{"id": "keelbaseline", "version": "2"}])
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == FAILED


def test_no_base_or_queue_name_hides_an_unruled_commit(org, hosted, repo):
    hidden = hosted.take(unruled(repo, "side"), "side")
    branch_off(repo, "top", "side").append("README.md", "More.\n")
    repo.rule_and_commit("me", "--base", "side")
    pull = hosted.propose(repo, "top", base="side")
    repo.commit()
    queued = hosted.take(repo, f"gh-readonly-queue/main/pr-1-{hidden}")
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == conclusions(hosted, queued) == FAILED


def test_a_conflict_fails_its_own_check_and_no_other(org, hosted, repo):
    clashing = hosted.propose(unruled(repo, "one"), "one")
    unruled(repo, "three", "README.md").rule_and_commit()
    behind = hosted.propose(repo, "three")
    unruled(repo, "two").rule_and_commit()
    hosted.take(repo)
    org.fleet("sweep").ok()
    assert "conflict in prompt.txt" in summary(hosted, clashing["sha"], "platform-check")
    assert (conclusions(hosted, clashing["sha"]), conclusions(hosted, behind["sha"])) == (FAILED, PASSED)


def test_a_pull_request_that_is_opened_again_is_judged(org, hosted, repo):
    pull = hosted.propose(unruled(repo))
    pull["state"] = "closed"
    org.fleet("sweep").ok()
    assert hosted.check_runs == []
    pull["state"] = "open"
    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == FAILED


def test_a_first_change_waits_for_its_key_to_be_published(org, repo):
    published, org.github.signing_keys = org.github.signing_keys, {}
    first = repo.git("rev-parse", "HEAD")
    hosted = org.adopt(branch_off(repo, "start", "main^"))
    pull = hosted.propose(branch_off(repo, "change", first))
    org.fleet("sweep")
    assert "holder-unverified" in summary(hosted, pull["sha"], "platform-check")
    org.github.signing_keys = published
    org.fleet("sweep")
    assert conclusions(hosted, pull["sha"]) == PASSED


def test_nothing_of_the_team_runs_and_no_program_inherits_the_key(org, hosted, repo, tmp_path, monkeypatch):
    branch_off(repo).write("agent.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    for number in range(70):
        repo.write(f"goldens/@everyone <b>{number}.yaml", "id: [")
    repo.commit()
    pull, inherited, run = hosted.propose(repo), [], subprocess.run

    def watched(command, **options):
        inherited.append("KEEL_APP_KEY" in (options.get("env") or os.environ))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", watched)
    org.fleet("sweep").ok()
    assert set(inherited) == {False}
    assert not (tmp_path / "ran").exists()
    assert len(hosted.check_runs[0]["output"]["annotations"]) == 50
    assert " @everyone" not in summary(hosted, pull["sha"], "platform-check")


def _rule(ruleset, kind):
    return next(rule for rule in ruleset["rules"] if rule["type"] == kind)


def _checks(ruleset):
    return _rule(ruleset, "required_status_checks")["parameters"]


DRIFTS = {
    "bypass actors": lambda it: it["bypass_actors"].append({"actor_id": 5, "actor_type": "RepositoryRole"}),
    "not active": lambda it: it.update(enforcement="evaluate"),
    "excludes branches": lambda it: it["conditions"]["ref_name"]["exclude"].append("refs/heads/m*"),
    "force pushes": lambda it: it["rules"].remove(_rule(it, "non_fast_forward")),
    "rebase merge": lambda it: _rule(it, "pull_request")["parameters"].pop("allowed_merge_methods"),
    "up to date": lambda it: _checks(it).update(strict_required_status_checks_policy=False),
    f"not required from the App {APP_ID}": lambda it: _checks(it)["required_status_checks"][0].pop(
        "integration_id"
    ),
}


def test_each_drift_is_found_and_mended_and_what_the_team_added_stays(org, hosted):
    (ruleset,) = hosted.rulesets.values()
    _rule(ruleset, "pull_request")["parameters"]["required_approving_review_count"] = 2
    _checks(ruleset)["required_status_checks"].append({"context": "lint"})
    sound = copy.deepcopy(ruleset)
    org.fleet("sweep").ok()
    for cause, loosen in DRIFTS.items():
        loosen(ruleset)
        (finding,) = org.fleet("sweep").findings
        assert (finding["code"], finding["path"]) == ("ruleset-drift", "fleet/rights-desk.yaml")
        assert cause in finding["message"]
        org.fleet("onboard").ok()
        assert ruleset == sound
    hosted.rulesets.clear()
    assert org.fleet("sweep").codes == {"ruleset-drift"}


def test_bypass_actors_that_github_hides_are_unknown(org, hosted):
    org.github.hides_bypass_actors = True
    outcome = org.fleet("sweep")
    assert (outcome.code, outcome.codes) == (3, {"ruleset-unseen"})


def test_an_agent_is_followed_by_its_id_and_not_by_its_name(org, hosted, repo):
    github = org.github
    hosted.name = "platform/renamed"
    github.repositories[hosted.name] = hosted
    squatter = github.host("platform/rights-desk", like=hosted)
    pulls = [each.propose(unruled(repo)) for each in (hosted, squatter)]
    org.fleet("sweep").ok()
    assert (conclusions(hosted, pulls[0]["sha"]), squatter.check_runs) == (FAILED, [])


def test_a_spent_rate_limit_ends_the_calls_and_is_not_green(org, hosted):
    org.adopt(name="second", like=hosted)
    org.github.troubles = {"pulls/list": ["spent for an hour"]}
    outcome = org.fleet("sweep")
    assert (outcome.code, outcome.codes) == (3, {"github-unavailable"})
    assert [each.operation for each in org.github.log if "/" in each.operation][-1] == "pulls/list"
    assert sum(each.operation == "pulls/list" for each in org.github.log) == 1


@pytest.mark.parametrize("key", ["", "not a key"])
def test_a_missing_or_broken_key_is_named(org, key):
    outcome = org.fleet("sweep", env={"KEEL_APP_KEY": key})
    assert (outcome.code, outcome.codes) == (3, {"app-unusable"})


def test_a_hundred_repositories_survive_a_broken_one_and_then_cost_two_requests_each(tmp_path, keys, repo):
    with organisation(tmp_path, keys, page=30) as org:
        github, first = org.github, org.adopt(repo, "agent-0")
        first.take(unruled(repo), "change")
        fleet = [first, *(org.adopt(name=f"agent-{number}", like=first) for number in range(1, 100))]
        ruleset = mended({}, load_platform(org.clone.root / "platform.yaml"), "main")
        for hosted in fleet:
            hosted.rulesets[hosted.id] = {"id": hosted.id, **ruleset}
        busy = fleet[::8]
        pulls = [hosted.open_pull("change") for hosted in busy]
        (fleet[3].folder / "HEAD").unlink()

        outcome = org.fleet("sweep")
        assert [(each["code"], each["path"]) for each in outcome.findings] == [
            ("repository-unseen", "fleet/agent-3.yaml")
        ]
        assert all(
            conclusions(*each) == FAILED for each in zip(busy, (pull["sha"] for pull in pulls), strict=True)
        )
        assert {(len(hosted.check_runs), len(hosted.comments)) for hosted in busy} == {(1, 1)}
        assert github.met >= {*TROUBLES}

        github.trouble_every = 0
        assert org.fleet("sweep").json["changed"] == 0
        requests = Counter(each.repository for each in github.log)
        assert github.writes == []
        assert {requests[hosted.name] for hosted in fleet if hosted is not fleet[3]} == {2}
        # Signing in, and four pages of repositories.
        assert requests[None] == 6
        assert {each.status for each in github.log if each.operation == "repos/get-repo-ruleset"} == {304}
