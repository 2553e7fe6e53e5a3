"""Rollback, stop and resume on the local target."""

import pytest

from keel_actions.targets.local.folder_store import FolderStore
from keel_actions.targets.local.runtime import LocalRuntime
from tests.support.cli import keel
from tests.support.shipped import QUESTION, change_prompt, copy_of, events, live


@pytest.fixture(scope="module")
def twice_once(shipped_once, tmp_path_factory):
    repo = copy_of(shipped_once, tmp_path_factory.mktemp("twice"))
    change_prompt(repo)
    repo.keel("ship").ok()
    return repo


@pytest.fixture
def twice(twice_once, tmp_path):
    return copy_of(twice_once, tmp_path)


def order(repo, verb, login="me"):
    return repo.keel(verb, "-m", "It misleads people", "--key", repo.keys[login], "--json")


def test_a_rollback_returns_to_the_earlier_bundle_for_good(twice):
    first, second = events(twice)
    order(twice, "rollback").ok()
    assert live(twice) == first["bundle"]
    assert (events(twice)[-1]["withdrawn"], events(twice)[-1]["signed"]["login"]) == (second["bundle"], "me")
    assert twice.keel("ship", "--json").codes == {"bundle-withdrawn"}
    assert order(twice, "rollback").codes == {"no-earlier-release"}
    assert live(twice) == first["bundle"]
    twice.keel("audit", "verify").ok()


def test_a_rollback_needs_a_seat_that_has_shipped(twice):
    twice.keel("seat", "eve", "--key", twice.keys.public("eve"), "--all").ok()
    twice.commit()
    assert order(twice, "rollback", "eve").code == 1
    assert live(twice) == events(twice)[1]["bundle"]


def test_a_rollback_verifies_the_stored_bundle_again(twice):
    first, second = events(twice)
    (stored,) = (twice.root / ".keel/audit").glob(f"*/release/bundles/{first['bundle']}.zip")
    stored.unlink()
    stored.write_bytes(b"something else")
    assert order(twice, "rollback").codes == {"bundle-mismatch"}
    assert live(twice) == second["bundle"]


def test_a_rollback_that_died_after_its_record_is_finished_not_repeated(twice, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(LocalRuntime, "point", die)
        assert order(twice, "rollback").code == 3
    order(twice, "rollback").ok()
    assert [event["kind"] for event in events(twice)] == ["release", "release", "rollback"]
    assert live(twice) == events(twice)[0]["bundle"]


def test_stop_refused_call_redeploy_resume(shipped):
    shipped.keel("stop", "rights-desk", "-m", "It leaks").ok()
    assert shipped.keel("ask", QUESTION).code != 0
    shipped.keel("seat", "ivo", "--key", shipped.keys.public("ivo"), "--seat", "product").ok()
    change_prompt(shipped)
    shipped.keel("ship").ok()
    assert shipped.keel("ask", QUESTION).code != 0
    assert order(shipped, "resume", "ivo").codes == {"seat-not-held"}
    order(shipped, "resume").ok()
    shipped.keel("ask", QUESTION).ok()
    assert [event["kind"] for event in events(shipped)] == ["release", "stop", "release", "resume"]
    shipped.keel("audit", "verify").ok()


def test_a_stop_needs_no_audit_store_and_its_reason_is_not_lost(shipped, monkeypatch):
    def down(*_):
        raise OSError("the store is down")

    with monkeypatch.context() as patch:
        for method in ("get", "put_once", "keys"):
            patch.setattr(FolderStore, method, down)
        outcome = shipped.keel("stop", "--all", "-m", "It leaks", "--json")
    assert (outcome.code, outcome.json["stopped"]) == (3, {"rights-desk": ["development"]})
    assert shipped.keel("ask", QUESTION).code != 0
    order(shipped, "resume").ok()
    assert "It leaks" in events(shipped)[-1]["lifted"][0]


def test_a_new_environment_is_no_way_round_a_stop(shipped):
    shipped.keel("stop").ok()
    shipped.replace("manifest.yaml", "[development]", "[sandbox]")
    shipped.rule_and_commit("me", "--base", "HEAD")
    assert shipped.keel("ship", "--json").codes == {"stop-in-force"}
    assert live(shipped, "sandbox") is None


def test_stopping_an_unknown_agent_is_not_green(shipped):
    assert shipped.keel("stop", "rihgts-desk", "--json").codes == {"not-live"}


def test_a_release_of_a_stopped_agent_does_not_claim_to_be_live(shipped):
    shipped.keel("stop", "-m", "It leaks").ok()
    change_prompt(shipped)
    for _ in range(2):
        said = shipped.keel("ship").ok().out
        assert "still stopped" in said and "keel resume -m" in said and "is live" not in said


def test_a_mistyped_agent_is_not_one_that_did_nothing(shipped):
    for command in (["runs", "rights-dsek"], ["audit", "show", "--agent", "rights-dsek"]):
        assert shipped.keel(*command).code == 3
    assert shipped.keel("runs", "--environment", "prod").code == 2
    shipped.keel("runs").ok()


def test_a_release_from_a_branch_says_so_and_a_squash_is_told_the_way_on(shipped):
    shipped.git("switch", "--create", "feature")
    commit = change_prompt(shipped)
    assert "not on the default branch" in shipped.keel("ship").ok().out
    shipped.git("switch", "main")
    shipped.git("merge", "--squash", "feature")
    shipped.commit("Squashed")
    assert f"git merge {commit[:12]}" in shipped.keel("ship").out
    shipped.git("merge", "--no-edit", commit[:12])
    assert "default branch" not in shipped.keel("ship").ok().out


def test_forgetting_to_commit_is_on_the_verdict_line(example, keys):
    example.keel("seat", "me", "--key", keys.public("me"), "--all").ok()
    example.rule().ok()
    assert "not committed" in example.keel("ship").out.splitlines()[-1]


def test_the_store_keeps_its_key_out_of_git_where_nothing_ignores_it(shipped):
    shipped.write(".gitignore", "")
    shipped.keel("runs").ok()
    assert shipped.git("status", "--porcelain") == "M .gitignore"


def test_outside_a_repository_a_stop_is_told_to_name_the_store(shipped, tmp_path):
    assert "--store" in keel("stop", "rights-desk", cwd=tmp_path).out
    keel("stop", "rights-desk", "--store", shipped.root / ".keel", cwd=tmp_path).ok()


def test_verbose_shows_what_the_agent_printed_masked(shipped):
    shipped.append("agent.py", "\nprint('loaded with ' + 'AKIA' + 'BCDFGHJKLMNPQRST')\n")
    assert "loaded with" not in shipped.keel("eval").ok().err
    assert "loaded with [masked]" in shipped.keel("eval", "--verbose").ok().err


@pytest.fixture(scope="module")
def in_two_once(shipped_once, tmp_path_factory):
    repo = copy_of(shipped_once, tmp_path_factory.mktemp("two"))
    repo.replace("manifest.yaml", "[development]", "[sandbox, development]")
    for _ in range(2):
        change_prompt(repo)
        repo.keel("ship").ok()
    return repo


@pytest.mark.parametrize("dies_in", [None, "development", "sandbox"])
def test_a_rollback_takes_the_bundle_out_of_every_environment_once(
    in_two_once, tmp_path, monkeypatch, dies_in
):
    repo, point = copy_of(in_two_once, tmp_path), LocalRuntime.point

    def die(runtime, *arguments):
        if runtime.environment == dies_in:
            raise KeyboardInterrupt
        point(runtime, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(LocalRuntime, "point", die)
        assert order(repo, "rollback").code == (3 if dies_in else 0)
    if dies_in:
        order(repo, "rollback").ok()
    assert live(repo) == live(repo, "sandbox") == events(repo)[1]["bundle"]
    assert [event["kind"] for event in events(repo)].count("rollback") == 2


def test_an_environment_that_is_left_on_a_withdrawn_bundle_is_named(in_two_once, tmp_path):
    repo = copy_of(in_two_once, tmp_path)
    repo.keel("stop").ok()
    signed = ("-m", "Why", "--key", repo.keys["me"])
    for command in (["rollback", *signed, "--environment=sandbox"], ["registry"], ["resume", *signed]):
        lines = repo.keel(*command).ok().out.splitlines()
        assert any("development" in line and "runs a withdrawn bundle" in line for line in lines), command


def test_the_audit_lists_who_ruled_on_a_release(shipped):
    assert "ruled by me" in shipped.keel("audit", "show").ok().out
