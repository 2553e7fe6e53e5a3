"""The chain: what the audit finds, and what racing writers leave."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from keel_actions.core.findings import Verdict
from keel_actions.evidence.events import Release, Stop
from keel_actions.policy.backend import Backend
from keel_actions.release.journal import Journal, OvertakenError
from keel_actions.targets.local.folder_store import FolderStore
from keel_actions.targets.local.target import LocalTarget
from tests.support.cli import keel


def refusal(number):
    return Release(verdict=Verdict.RED, commit=f"{number:040}", environment="development")


def fill(store, count):
    journal = Journal(LocalTarget(store, Backend()), "desk")
    for number in range(count):
        journal.record(refusal(number))
    journal.settle()
    return journal


def audit(store, *arguments):
    return keel("audit", *arguments, "--store", store, "--json", cwd=store.parent)


def overwrite(file, data):
    file.unlink()
    file.write_bytes(data)


def edit(files):
    signed = json.loads(files[1].read_bytes())
    payload = base64.b64decode(signed["payload"]).replace(b'"RED"', b'"GREEN"')
    overwrite(files[1], json.dumps({**signed, "payload": base64.b64encode(payload).decode()}).encode())


def reorder(files):
    second, third = files[1].read_bytes(), files[2].read_bytes()
    overwrite(files[1], third)
    overwrite(files[2], second)


DAMAGE = {
    "edited": (edit, "evidence-altered"),
    "padded": (lambda files: overwrite(files[1], files[1].read_bytes() + b" "), "evidence-altered"),
    "emptied": (lambda files: overwrite(files[1], b""), "evidence-altered"),
    "reordered": (reorder, "evidence-altered"),
    "renamed": (lambda files: files[1].rename(files[1].with_name("old.json")), "evidence-altered"),
    "first removed": (lambda files: files[0].unlink(), "evidence-missing"),
    "removed": (lambda files: files[2].unlink(), "evidence-missing"),
    "tail cut": (lambda files: files[-1].unlink(), "evidence-missing"),
    "all removed": (lambda files: [file.unlink() for file in files], "evidence-missing"),
}


@pytest.mark.parametrize("exported", [False, True], ids=["store", "export"])
@pytest.mark.parametrize("name", DAMAGE)
def test_the_audit_finds(tmp_path, name, exported):
    store, folder, arguments = tmp_path / "store", tmp_path / "store/audit", []
    head = fill(store, 4).last.digest
    if exported:
        folder = tmp_path / "export"
        audit(store, "export", "--export", folder).ok()
        store, arguments = tmp_path / "nothing", ["--export", folder, "--head-digest", head]
    assert audit(store, "verify", *arguments).ok().json["envelopes"] == 4
    damage, code = DAMAGE[name]
    damage(sorted(folder.glob("desk/release/chain/*/*")))
    outcome = audit(store, "verify", *arguments)
    assert outcome.code == 1
    assert code in outcome.codes


def test_an_export_is_not_green_beyond_the_given_head(tmp_path):
    earlier = fill(tmp_path / "store", 1).last.digest
    fill(tmp_path / "store", 1)
    audit(tmp_path / "store", "export", "--export", tmp_path / "export").ok()
    for heads in ([], ["--head-digest", earlier]):
        assert audit(tmp_path / "none", "verify", "--export", tmp_path / "export", *heads).code == 3


def test_no_evidence_is_not_green(tmp_path):
    assert audit(tmp_path / "store", "verify").code == 3


def test_a_released_bundle_is_evidence_too(shipped):
    (stored,) = (shipped.root / ".keel/audit").glob("*/release/bundles/*.zip")
    overwrite(stored, stored.read_bytes() + b"x")
    assert shipped.keel("audit", "verify", "--json").codes == {"evidence-altered"}


def test_show_lists_envelopes_and_opens_one(tmp_path):
    fill(tmp_path / "store", 2)
    assert keel("audit", "show", "--store", "store", cwd=tmp_path).ok().out.count("RED for") == 2
    assert (
        audit(tmp_path / "store", "show", "--envelope", 2).ok().json["envelope"]["event"]["commit"]
        == f"{1:040}"
    )


def test_racing_writers_lose_no_envelope(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: fill(tmp_path / "store", 5), range(6)))
    assert audit(tmp_path / "store", "verify").ok().json["envelopes"] == 30


def test_a_decision_is_dropped_when_a_racer_changed_what_it_rested_on(tmp_path):
    slow = fill(tmp_path / "store", 0)
    fill(tmp_path / "store", 1)
    with pytest.raises(OvertakenError):
        slow.record(Stop(note="late"), lambda ledger: not ledger.environments)


@pytest.mark.parametrize(("with_registry", "most"), [(True, 2), (False, 1)])
@pytest.mark.parametrize("count", [1, 2, 99, 100, 201])
def test_the_newest_envelope_is_found_without_reading_the_chain(
    tmp_path, monkeypatch, count, with_registry, most
):
    target = fill(tmp_path, count).target
    reads, get = [], FolderStore.get
    monkeypatch.setattr(FolderStore, "get", lambda store, key: reads.append(key) or get(store, key))
    assert Journal(target, "desk", with_registry=with_registry).last.envelope.sequence == count
    assert len(reads) <= most


def test_a_gap_or_a_stray_file_does_not_make_an_older_envelope_the_newest(tmp_path):
    target = fill(tmp_path, 6).target
    first, _, _, fourth, *_ = sorted(tmp_path.rglob("0*.json"))
    fourth.unlink()
    first.with_name("notes.txt").write_text("")
    first.parent.with_name("000007").mkdir()
    assert Journal(target, "desk", with_registry=False).last.envelope.sequence == 6


def test_a_shortened_head_digest_is_wrong_usage_and_no_incident(tmp_path):
    head = fill(tmp_path, 1).last.digest
    assert audit(tmp_path, "verify", "--head-digest", head[:12]).code == 2
    audit(tmp_path, "verify", "--head-digest", f"sha256:{head.upper()}").ok()
