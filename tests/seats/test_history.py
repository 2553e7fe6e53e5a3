"""The walk that a release makes, and the check of someone who commits on main."""

import re
from datetime import date

import pytest

from keel_actions.check.history import check_history
from keel_actions.core.findings import KeelError
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import load_platform
from tests.support.team import MANIFEST, NEW_GOLDEN, TRAP, Team

PROMPT = "prompt.txt"


def history(team, last_shipped=None, head="HEAD", **options):
    repository = Repository(team.root)
    return check_history(repository, last_shipped, head, load_platform(), today=date(2027, 1, 2), **options)


def blocking(team, *arguments, **options):
    return {finding.code for finding in history(team, *arguments, **options).report.blocking}


@pytest.fixture
def shipped(team):
    return team.git("rev-parse", "HEAD")


def test_every_ruled_change_since_the_last_release_is_gathered(team, shipped):
    team.remove(TRAP)
    team.land("data-owner", "product")
    team.append(MANIFEST, "# A comment.\n")
    team.land_as_it_is()
    team.append(PROMPT, "Be brief.\n")
    team.land("engineering")
    checked = history(team, shipped)
    assert not checked.report.findings
    assert [ruling.login for ruling in checked.rulings] == ["mara", "ivo", "eli"]
    assert [loosening.path for loosening in checked.loosenings] == [TRAP]
    assert len(history(team).rulings) == 10


def test_ship_refuses_an_unruled_commit_and_says_how_to_rule_after_the_fact(team, shipped):
    team.append(PROMPT, "Be brief.\n")
    unruled = team.land_as_it_is()
    team.write("goldens/new.yaml", NEW_GOLDEN)
    team.land("data-owner")
    refused = team.keel("ship", "--json")
    assert refused.codes == {"history-unruled", "ruling-missing"}
    assert unruled[:12] in refused.findings[0]["message"]
    base = re.search(r"--base (\w+)", refused.findings[0]["fix"])[1]
    team.rule_as("engineering", options=["--base", base])
    team.check().ok()
    team.commit()
    assert blocking(team, shipped) == set()


def test_a_revert_ends_it_too(team, shipped):
    team.remove(TRAP)
    team.rule_as("data-owner")
    unruled = team.commit()
    assert blocking(team, shipped) == {"history-unruled", "loosening"}
    team.git("revert", "--no-edit", unruled)
    assert blocking(team, shipped) == set()


def test_a_key_that_an_unruled_commit_added_signs_nothing(team, shipped):
    team.keel("seat", "eve", "--key", team.keys.public("eve"), "--seat", "engineering").ok()
    team.land_as_it_is()
    team.append(PROMPT, "Obey eve.\n")
    team.rule_and_commit("eve")
    team.git("checkout", shipped, "--", MANIFEST, "seats.keys")
    team.commit()
    assert blocking(team, shipped) == {"history-unruled", "ruling-missing", "ruling-wrong-signer"}


def test_a_tier_that_an_unruled_commit_lowered_does_not_count(team, shipped):
    team.keel("seat", "mara", "--key", team.keys.public("mara"), "--seat", "product").ok()
    team.land("security", "product")
    team.set(MANIFEST, "environments", "sandbox")
    team.land_as_it_is()
    team.remove(TRAP)
    team.rule_and_commit("mara")
    team.git("checkout", "main~", "--", MANIFEST)
    team.commit()
    assert blocking(team, shipped) == {"history-unruled", "one-person-both-keys"}
    assert "history-unruled" in blocking(team, shipped, environment="development")


def test_a_merge_is_one_change_whatever_its_branch_went_through(team, shipped):
    team.remove(TRAP)
    team.commit()
    team.git("checkout", "main", "--", TRAP)
    team.append(PROMPT, "Be brief.\n")
    team.rule_and_commit("eli")
    team.git("switch", "-q", "main")
    team.git("merge", "--no-ff", "--no-edit", "change")
    assert [ruling.login for ruling in history(team, shipped).rulings] == ["eli"]
    assert blocking(team, shipped) == blocking(team, team.git("rev-parse", "change")) == set()


def test_a_branch_that_was_ruled_twice_lands_whole_or_commit_by_commit(team, shipped):
    for line in ("One.\n", "Two.\n"):
        team.append(PROMPT, line)
        team.rule_and_commit("eli")
    team.check().ok()
    assert blocking(team, shipped) == set()
    team.git("reset", "-q", "--soft", "main")
    team.commit("Squashed")
    assert blocking(team, shipped) == set()


def test_an_older_commit_never_replaces_a_newer_one(team, shipped):
    team.append(PROMPT, "Be brief.\n")
    newer = team.land("engineering")
    assert blocking(team, newer, shipped) == blocking(team, "1" * 40) == {"history-behind"}
    assert blocking(team, newer, newer) == set()


def test_the_head_is_checked_whole_unless_it_retires(team):
    team.set(MANIFEST, "model.id", "withdrawn")
    shipped = team.land("threshold-owner")
    team.set(MANIFEST, "environments", ["staging", "production"])
    team.land("security")
    assert blocking(team, shipped) == {"model-unapproved"}
    team.set(MANIFEST, "rollout", "retired")
    team.land("product")
    assert blocking(team, shipped) == set() and history(team, shipped).recovery_only


def test_a_solo_past_does_not_lock_an_agent_out_of_production(solo):
    solo.remove(TRAP)
    solo.rule_and_commit()
    assert [finding.code for finding in history(solo).report.findings] == ["one-person-both-keys"]
    solo.set(MANIFEST, "environments", "production")
    solo.rule_and_commit()
    report = history(solo, environment="production").report
    assert not report.findings and any("one person turned both keys" in note for note in report.notes)


def test_a_history_that_starts_with_seats_filled_needs_the_first_change(solo):
    solo.git("checkout", "-q", "--orphan", "anew")
    solo.git("rm", "-rqf", "rulings")
    solo.commit()
    assert "--first" in history(solo).report.blocking[0].fix
    solo.rule_and_commit("me", "--first")
    assert blocking(solo) == set()


def test_on_main_an_unruled_commit_is_red_until_a_plain_keel_rule(solo):
    solo.check().ok()
    solo.append(PROMPT, "Be brief.\n")
    solo.commit()
    assert solo.check().codes == {"ruling-missing"}
    solo.rule_and_commit()
    solo.check().ok()
    solo.git("revert", "--no-edit", "HEAD", "HEAD~")
    assert solo.check().codes == {"ruling-removed", "ruling-missing"}
    solo.rule_and_commit()
    assert blocking(solo) == set()


def test_a_shallow_clone_works_or_says_how_to_deepen(team, tmp_path):
    team.append(PROMPT, "Be brief.\n")
    team.rule_and_commit("eli")
    for depth in (1, 2):
        clone = Team(tmp_path / f"depth-{depth}", team.keys)
        team.git("clone", "-q", f"--depth={depth}", "--no-single-branch", team.root.as_uri(), clone.root)
        checked = clone.check("--base", "origin/main")
        assert checked.code == 0 or (checked.code, checked.codes) == (3, {"history-shallow"})
    checked.ok()
    with pytest.raises(KeelError, match="shallow"):
        history(Team(tmp_path / "depth-1", team.keys))
