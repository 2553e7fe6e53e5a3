import asyncio

import pytest

from keel_actions.core.findings import Verdict
from keel_actions.evals.run import Records
from tests.support.evals import RIGHT, WRONG, FakeAgent, MemoryStore, codes, evaluation, golden, run, suite

GUARD = [golden("x", "guardrail")]
BLOCKED = {"status": "blocked"}


@pytest.fixture
def records():
    return Records(MemoryStore(), "agent/pr/records/", "bundle-1")


def lucky(*names):
    """Right just once."""
    return FakeAgent({name: [RIGHT, WRONG] for name in names})


def test_a_lucky_rerun_is_not_green(records):
    assert codes(run(suite(2), FakeAgent({"g0": WRONG}), records=records)) == {"golden-failed"}
    assert not codes(run(suite(2), lucky("g0")))
    assert codes(run(suite(2), lucky("g0"), records=records)) == {"golden-failed"}


def test_renaming_the_golden_or_adding_another_does_not_empty_the_pool(records):
    run(suite(2), FakeAgent({"g0": WRONG}), records=records)
    renamed = [golden("new", question="g0", added="2027-02"), *suite(3)[1:]]
    assert codes(run(renamed, lucky("g0"), records=records)) == {"golden-failed"}


def test_another_bundle_model_or_fixture_starts_afresh(records):
    run(GUARD, FakeAgent(), records=records)
    blocks = FakeAgent(default=BLOCKED)
    assert codes(run(GUARD, blocks, records=records)) == {"guard-missed"}
    assert not codes(run(GUARD, blocks, records=records, model="other"))
    assert not codes(run(GUARD, blocks, records=records, extra={"data/fixtures/row.json": {}}))
    assert not codes(run(GUARD, blocks, records=Records(records.store, records.prefix, "bundle-2")))


def test_earlier_passes_hide_no_new_fault_and_spare_no_question(records):
    agent = FakeAgent()
    for _ in range(12):
        run(suite(2), agent, records=records)
    assert agent.asked == {"g0": 12, "g1": 12}
    assert codes(run(suite(2), FakeAgent({"g0": WRONG}), records=records)) == {"golden-failed"}


def test_a_rerun_does_not_escape_a_broad_drop(records):
    def shaky(count, period):
        return FakeAgent({f"g{n}": [WRONG, *[RIGHT] * 4, *period * 9] for n in range(count)})

    assert codes(run(suite(100), shaky(15, [RIGHT]), records=records)) == {"suite-drop"}
    # A lucky first sweep, then its true colours.
    second = FakeAgent({f"g{n}": [RIGHT, *[WRONG, *[RIGHT] * 3] * 9] for n in range(30)})
    assert not codes(run(suite(100), FakeAgent(second.replies)))
    assert codes(run(suite(100), second, records=records)) == {"suite-drop"}


def test_a_rerun_does_not_escape_the_token_cap(records):
    def spending(tokens):
        agent = FakeAgent(default={**RIGHT, "usage": {"input_tokens": tokens}})
        return codes(run(suite(1), agent, records=records, thresholds={"max_tokens_per_answer": 10}))

    assert spending(11) == spending(9) == {"token-cap"}


def test_a_miss_is_stored_before_its_round_ends(records):
    """What the store holds while the last question hangs is what a SIGKILL would leave."""
    left = MemoryStore()

    async def hang():
        for _ in range(500):
            if not records.store:
                await asyncio.sleep(0.01)
        left.update(records.store.items())
        return RIGHT

    run([golden("a", "guardrail"), golden("z")], FakeAgent({"z": hang}), records=records, concurrency=1)
    after_kill = Records(left, records.prefix, records.bundle)
    assert codes(run([golden("a", "guardrail")], FakeAgent(default=BLOCKED), records=after_kill)) == {
        "guard-missed"
    }


def test_of_two_runs_that_race_the_lucky_one_sees_the_other(records):
    async def race():
        started, other_done = asyncio.Event(), asyncio.Event()

        async def late_luck():
            started.set()
            await other_done.wait()
            return RIGHT

        racer = asyncio.create_task(
            evaluation(suite(1), FakeAgent({"g0": [late_luck, WRONG]}), records=records)
        )
        await started.wait()
        await evaluation(suite(1), FakeAgent(default=WRONG), records=records)
        other_done.set()
        return await racer

    assert codes(asyncio.run(race())) == {"golden-failed"}


@pytest.mark.parametrize(
    "outage",
    [
        lambda: FakeAgent(default={"status": "error"}),
        lambda: FakeAgent(default=WRONG),
        lambda: FakeAgent({f"g{n}": WRONG for n in range(10)}),
        lambda: FakeAgent(default=[WRONG, {"status": "error"}]),
        lambda: FakeAgent({f"g{n}": [WRONG, RIGHT] for n in range(6)}),
    ],
    ids=["errors", "all-wrong", "one-tool-down", "cut-short", "brief"],
)
def test_one_healthy_run_clears_an_outage(records, outage):
    for _ in range(3):
        assert run(suite(40), outage(), records=records).result.verdict is not Verdict.GREEN
    assert not codes(run(suite(40), FakeAgent(), records=records))


def refuse(*arguments):
    raise PermissionError("denied")


@pytest.mark.parametrize("method", ["keys", "put_once"])
def test_a_store_that_fails_is_unmeasured(records, method):
    setattr(records.store, method, refuse)
    evaluated = run(suite(2), FakeAgent({"g0": [WRONG, RIGHT]}), records=records)
    assert (codes(evaluated), evaluated.result.verdict) == ({"pool-unusable"}, Verdict.UNMEASURED)


def test_a_damaged_pool_is_unmeasured(records):
    run(suite(1), FakeAgent(), records=records)
    records.store.update(dict.fromkeys(records.store, b"{"))
    assert codes(run(suite(1), FakeAgent(), records=records)) == {"pool-unusable"}


def test_the_control_is_asked_once_for_each_golden_and_model(records):
    control = FakeAgent({"g1": RIGHT}, WRONG)
    for goldens in (suite(2), suite(3), [*suite(3), *GUARD]):
        evaluated = run(goldens, FakeAgent({"x": BLOCKED}), control=control, records=records)
        assert not codes(evaluated)
        assert evaluated.report.notes == [
            "The model passes these traps with no tools, so they prove nothing: g1."
        ]
    assert control.asked == {"g0": 1, "g1": 1, "g2": 1}
    run(suite(1), FakeAgent(), control=control, records=records, model="other")
    assert control.asked["g0"] == 2


def test_the_control_passes_a_trap_without_its_citation():
    trap = golden("t", "trap", expected={"row": "r-1", "answer_fields": {"ok": True}})
    assert run([trap], FakeAgent(), control=FakeAgent()).result.control_passed == ("t",)


@pytest.mark.parametrize("failure", [{"status": "error"}, RuntimeError("broken")])
def test_a_control_that_fails_never_gates_and_is_asked_again(records, failure):
    evaluated = run(suite(2), FakeAgent(), control=FakeAgent(default=failure), records=records)
    assert not codes(evaluated)
    assert "control" in evaluated.report.notes[0]
    assert run(suite(2), FakeAgent(), control=FakeAgent(), records=records).result.control_passed == (
        "g0",
        "g1",
    )
