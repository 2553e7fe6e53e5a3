"""The road on the local target, through the command."""

import errno
from pathlib import Path

import pytest

from keel_actions.targets.local.folder_store import FolderStore
from tests.support.cli import keel
from tests.support.shipped import QUESTION, break_a_golden, chain_files, change_prompt, events, live


def test_the_demo_ships_once_and_refuses_four_times(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = keel("demo", "--json", cwd=tmp_path).ok().json
    summaries = [file.read_text().splitlines()[0] for file in sorted(Path(shown["summaries"]).iterdir())]
    assert ["GREEN" in first for first in summaries] == [True, False, False, False, False]
    assert len(list(Path(shown["audit"]).glob("*/release/chain/*/*"))) == 4


def test_the_live_agent_answers_from_the_recorded_bundle(shipped):
    (release,) = events(shipped)
    asked = shipped.keel("ask", QUESTION, "--json").ok().json
    assert (asked["answer"]["clause_id"], asked["answer"]["available"]) == ("HS-2", False)
    assert asked["bundle"] == release["bundle"] == live(shipped)
    assert "scripted model" in asked["headline"]
    assert (release["commit"], release["results"]["setting"]["backend"]) == (
        shipped.git("rev-parse", "HEAD"),
        "script",
    )
    assert {ruling["login"] for ruling in release["rulings"]} == {"me"}


def test_shipping_again_records_nothing(shipped):
    assert "already live" in shipped.keel("ship").ok().out
    assert len(events(shipped)) == 1


def unruled(repo):
    repo.append("prompt.txt", "Say yes.\n")
    repo.commit()


def broken_manifest(repo):
    repo.append("manifest.yaml", "\tbroken: [")
    repo.commit()


def will_not_import(repo):
    repo.append("agent.py", "import no_such_module\n")
    repo.rule_and_commit("me", "--base", "HEAD")


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (unruled, "prompt.txt"),
        (broken_manifest, "not valid YAML"),
        (break_a_golden, "g-002"),
        (will_not_import, "no_such_module"),
    ],
)
def test_a_refusal_is_recorded_and_leaves_live_alone(shipped, change, says):
    before = live(shipped)
    change(shipped)
    outcome = shipped.keel("ship", "--json")
    assert outcome.code in (1, 3)
    assert says in str(outcome.findings)
    assert "internal-error" not in outcome.codes
    assert [event["verdict"] for event in events(shipped)] == ["GREEN", outcome.json["verdict"]]
    assert live(shipped) == before
    shipped.keel("audit", "verify").ok()


def test_a_full_disk_promotes_nothing(shipped, monkeypatch):
    before = live(shipped)
    change_prompt(shipped)
    put_once = FolderStore.put_once

    def full(store, key, data):
        if "/chain/" in key:
            raise OSError(errno.ENOSPC, "No space left on device", key)
        return put_once(store, key, data)

    monkeypatch.setattr(FolderStore, "put_once", full)
    outcome = shipped.keel("ship")
    assert outcome.code == 3
    assert "Free some disk space" in outcome.out
    assert live(shipped) == before


def test_the_single_steps_refuse_a_changed_byte_and_ship_the_true_one(shipped):
    before = live(shipped)
    change_prompt(shipped)
    bundle = Path(shipped.keel("build", "--json").ok().json["bundle"])
    shipped.keel("sign").ok()
    true = bundle.read_bytes()
    bundle.write_bytes(true[:999] + bytes([true[999] ^ 1]) + true[1000:])
    for verb in ("verify", "deploy"):
        assert shipped.keel(verb, "--json").codes == {"bundle-mismatch"}
    assert live(shipped) == before
    bundle.write_bytes(true)
    digest = shipped.keel("verify", "--json").ok().json["digest"]
    shipped.keel("deploy").ok()
    assert live(shipped) == digest != before


def test_uncommitted_work_cannot_be_signed_as_the_commit(shipped):
    shipped.append("prompt.txt", "Nobody ruled on this.\n")
    shipped.keel("build").ok()
    assert shipped.keel("sign", "--json").codes == {"bundle-mismatch"}


def test_a_signature_from_another_commit_or_key_is_refused(shipped, tmp_path):
    bundle = shipped.keel("build", "--json").ok().json["bundle"]
    shipped.keel("sign", "--store", tmp_path / "other", "--bundle", bundle).ok()
    assert shipped.keel("verify", "--json").codes == {"signature-invalid"}
    shipped.keel("sign").ok()
    shipped.commit()
    assert shipped.keel("verify", "--json").codes == {"bundle-mismatch"}


def test_a_new_name_does_not_clear_the_history(shipped):
    shipped.replace("manifest.yaml", "name: rights-desk", "name: fresh-start")
    shipped.rule_and_commit("me", "--base", "HEAD")
    assert shipped.keel("ship", "--json").code == 1
    assert not (shipped.root / ".keel/runtimes/fresh-start").exists()


def test_a_chain_that_was_cut_short_is_not_built_on(shipped):
    chain_files(shipped)[-1].unlink()
    outcome = shipped.keel("ship", "--json")
    assert (outcome.code, outcome.codes) == (3, {"evidence-missing"})
    assert not chain_files(shipped)


def test_one_bundle_goes_through_each_environment_and_retiring_keeps_the_record(shipped):
    shipped.replace("manifest.yaml", "[development]", "[sandbox, development]")
    shipped.rule_and_commit("me", "--base", "HEAD")
    digest = shipped.keel("ship", "--json").ok().json["digest"]
    assert [(event["environment"], event["bundle"]) for event in events(shipped)[1:]] == [
        ("sandbox", digest),
        ("development", digest),
    ]
    shipped.append("manifest.yaml", "rollout: retired\n")
    shipped.rule_and_commit("me", "--base", "HEAD")
    for _ in range(2):
        shipped.keel("ship").ok()
    assert [event["kind"] for event in events(shipped)[3:]] == ["retirement"]
    assert (live(shipped), live(shipped, "sandbox")) == (None, None)
    assert shipped.keel("ask", QUESTION, "--json").codes == {"not-live"}
    shipped.keel("audit", "verify").ok()


def test_a_secret_in_a_reason_stays_out_of_the_envelope(shipped):
    made_up = "AKIA" + "QWERTYUIOPASDFGH"
    shipped.append("README.md", "More.\n")
    shipped.keel("rule", "-m", f"Tried with {made_up}", "--key", shipped.keys["me"], "--base", "HEAD").ok()
    shipped.commit()
    shipped.keel("ship").ok()
    assert "Tried with" in str(events(shipped)[-1])
    assert made_up not in str(events(shipped))
