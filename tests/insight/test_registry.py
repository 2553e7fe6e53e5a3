"""keel registry, through the command."""

import shutil
from collections import Counter
from unittest import mock

import pytest

from keel_actions.evidence.events import Retirement, Stop
from keel_actions.seats.records import Loosening
from keel_actions.targets.local.folder_store import FolderStore
from tests.support.aws import tiny_bundle
from tests.support.shipped import QUESTION

LOOSENING = Loosening(path="thresholds.yaml", seat="threshold-owner", what="samples", before="3", after="1")


def states(agent):
    return {each["name"]: each["state"] for each in agent["environments"]}


def test_a_shipped_agent_shows_what_is_live_its_seats_and_its_call(shipped):
    shipped.keel("ask", QUESTION).ok()
    (agent,) = shipped.keel("registry", "--json").ok().json["agents"]
    (live,) = agent["environments"]
    assert (live["state"], live["commit"]) == ("live", shipped.git("rev-parse", "HEAD"))
    assert live["model"] in shipped.read("manifest.yaml")
    assert live["calls"][0]["tokens"] > 0
    assert agent["seats"]["security"] == ["me"]
    assert agent["history"][0]["measured"]["passed"] == 14
    shipped.keel("stop", "-m", "It leaks").ok()
    shown = shipped.keel("registry").ok().out
    assert "1 agent, 1 stopped" in shown and "It leaks" in shown and "scripted model" in shown


def test_history_flaky_goldens_and_only_the_loosenings_that_shipped(store):
    store.release("desk", "RED", loosenings=[LOOSENING.model_copy(update={"what": "refused"})], flaky=[2])
    for environment in ("development", "production"):
        store.release("desk", environment=environment, commit="c" * 40, loosenings=[LOOSENING], flaky=[2, 3])
    agent = store.agents()["desk"]
    assert [entry["verdict"] for entry in agent["history"]] == ["GREEN", "GREEN", "RED"]
    assert agent["flaky"] == {"g-002": 3, "g-003": 2}
    shown = store.keel("registry", "desk").ok().out
    assert shown.count("thresholds.yaml") == 1 and "refused" not in shown


def test_a_stop_with_no_envelope_shows_and_so_does_a_retirement(store):
    store.release("desk").runtime("production").stop("The alarm")
    old = store.release("old")
    old.record(Retirement(environments=["production"], commit="c" * 40))
    old.settle()
    agents = store.agents()
    assert [states(agents[name])["production"] for name in ("desk", "old")] == ["stopped", "retired"]
    assert agents["desk"]["environments"][0]["stop"] == "The alarm"


def test_the_live_release_stays_in_the_history_under_many_other_events(store):
    journal = store.release("desk")
    for _ in range(25):
        journal.record(Stop(note="Again"))
    assert [entry["envelope"] for entry in store.agents()["desk"]["history"]] == [*range(26, 6, -1), 1]


@pytest.mark.parametrize(
    ("earlier", "recent", "flags"),
    [
        ({}, {}, []),
        ({}, {"times": 2, "status": "error", "failed": True}, []),
        ({}, {"times": 3, "status": "error", "tokens": 0}, ["repeated failures"]),
        ({}, {"status": "blocked"}, []),
        ({}, {"status": "error", "tokens": 2500, "session": "keel-trial-1"}, []),
        ({}, {"tokens": 1500}, []),
        ({}, {"tokens": 2500}, ["cost spike"]),
        ({"tokens": 0, "status": "error", "failed": True}, {}, []),
        ({}, {"times": 4, "failed": True}, ["rising tool errors"]),
        ({"failed": True}, {"times": 1}, []),
        ({"failed": True}, {"failed": True}, ["rising tool errors"]),
    ],
)
def test_flags(store, earlier, recent, flags):
    store.release("desk")
    store.call("desk", 40, **earlier)
    store.call("desk", **{"times": 20} | recent)
    (place,) = store.agents()["desk"]["environments"]
    assert [flag["name"] for flag in place["flags"]] == flags


def move_live(store):
    runtime = store.target.runtime("bad", "production")
    runtime.point("live", runtime.upload(tiny_bundle("other"), None, {}).version)


def spoil(pattern):
    return lambda store: next(store.folder.glob(pattern)).write_text("{")


def in_registry(statement):
    return lambda store: store.target.registry._run(f"{statement} WHERE agent = 'bad'")


DAMAGE = {
    "newest edited": (lambda store: store.envelope("bad", 3).write_text("{}"), "evidence-altered"),
    "older edited": (lambda store: store.envelope("bad", 1).write_text("{}"), "evidence-altered"),
    "end cut off": (lambda store: store.envelope("bad", 3).unlink(), "evidence-missing"),
    "all gone": (lambda store: shutil.rmtree(store.folder / "audit/bad"), "evidence-missing"),
    "row gone": (in_registry("DELETE FROM rows"), "evidence-unanchored"),
    "row damaged": (in_registry("UPDATE rows SET row = '{'"), "evidence-unreadable"),
    "call damaged": (spoil("audit/bad/runs/*/*/*.json"), "run-unreadable"),
    "runtime damaged": (spoil("runtimes/bad/*/endpoints/live.json"), "runtime-damaged"),
    "another bundle is live": (move_live, "release-unsettled"),
}


@pytest.mark.parametrize(("damage", "code"), DAMAGE.values(), ids=DAMAGE)
def test_one_damaged_agent_is_not_green_and_hides_no_other(store, damage, code):
    for name in ("bad", "good"):
        store.release(name, times=3)
        store.call(name, 1)
    store.keel("registry").ok()
    damage(store)
    done = store.keel("registry", "--json", "--html", "page.html")
    bad, good = done.json["agents"]
    assert (done.code, done.codes) == (3, {code})
    assert [problem["code"] for problem in bad["problems"]] == [code]
    assert (states(good), good["problems"], len(good["history"])) == ({"production": "live"}, [], 3)
    assert "In doubt" in (store.folder.parent / "page.html").read_text()


def test_a_stop_shows_though_the_evidence_is_damaged(store):
    store.release("desk").runtime("production").stop("The alarm")
    store.envelope("desk", 1).unlink()
    assert states(store.agents()["desk"]) == {"production": "stopped"}


def test_an_empty_store_or_an_unknown_agent_is_not_green(store):
    assert store.keel("registry").code == 3
    assert not store.folder.exists()
    store.release("desk")
    assert "no evidence of dusk" in store.keel("registry", "dusk").out


@pytest.mark.parametrize("command", [("registry",), ("runs", "desk")])
def test_what_is_read_does_not_grow_with_releases_or_calls(store, command):
    def touched():
        seen, get, keys = Counter(), FolderStore.get, FolderStore.keys
        with (
            mock.patch.object(FolderStore, "get", lambda *a: seen.update(["read"]) or get(*a)),
            mock.patch.object(
                FolderStore, "keys", lambda *a: seen.update("listed" for _ in keys(*a)) or keys(*a)
            ),
        ):
            store.keel(*command).ok()
        return seen

    store.release("desk", times=21)
    store.call("desk", 24 * 6)
    small = touched()
    store.release("desk", times=40)
    store.call("desk", 24 * 54)
    assert touched() == small and small["listed"] >= 20


def test_keel_runs_merges_environments_and_days_newest_first(store):
    for environment in ("production", "development") * 2:
        store.call("desk", 15, environment)
    runs = store.keel("runs", "desk", "--last", "40", "--json").ok().json["runs"]
    assert [run["environment"][0] for run in runs] == [*"d" * 15, *"p" * 15, *"d" * 10]
    assert [run["at"] for run in runs] == sorted((run["at"] for run in runs), reverse=True)
