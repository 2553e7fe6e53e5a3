import asyncio

import pytest

from keel_actions.agent.channel import TransientError
from keel_actions.core.codes import PROGRAM_MISSING
from keel_actions.core.findings import Code, Verdict
from keel_actions.evals import ask
from keel_actions.evals.gate import check_claim
from keel_actions.evals.result import EvalResult, History
from tests.support.evals import RIGHT, WRONG, FakeAgent, codes, golden, run, shipped, suite

BLOCKED = {"status": "blocked"}
NOTHING_SHIPPED = History(frozenset(), None)


def table(evaluated, title):
    return next(each for each in evaluated.report.tables if each.title.startswith(title))


def used(tokens):
    return {**RIGHT, "usage": {"input_tokens": tokens - 1, "output_tokens": 1}}


@pytest.mark.parametrize("size", [1, 2, 3, 10, 300])
@pytest.mark.parametrize("samples", [1, 5])
def test_right_is_green_and_one_always_wrong_is_red_at_any_size(size, samples):
    agent = FakeAgent()
    assert not codes(run(suite(size), agent, thresholds={"samples": samples}))
    assert agent.asked.total() == size * samples
    assert codes(run(suite(size), FakeAgent({"g0": WRONG}), thresholds={"samples": samples})) == {
        "golden-failed"
    }


def test_a_regression_shows_expected_and_got_at_its_line():
    evaluated = run(suite(3), FakeAgent({"g2": WRONG}), history=shipped(suite(3)))
    assert table(evaluated, "Regressed").rows == [("g2", "0 of 4", "ok", "true", "false")]
    assert evaluated.report.findings[0].place == "goldens/g2.yaml:7"
    assert table(evaluated, "Passed").folded


def test_one_miss_is_retested_and_named_as_flaky():
    agent = FakeAgent({"g0": [WRONG, RIGHT]})
    evaluated = run(suite(3), agent)
    assert not codes(evaluated)
    assert evaluated.report.data["flaky"] == ["g0"]
    assert agent.asked == {"g0": 5, "g1": 1, "g2": 1}
    assert len(set(agent.sessions)) == 7


def test_retests_end_for_a_golden_that_stays_on_the_fence():
    agent = FakeAgent({"g0": [WRONG, WRONG, *[RIGHT, RIGHT, WRONG] * 50]})
    assert codes(run(suite(1), agent)) == {"golden-failed"}
    assert agent.asked["g0"] == 21


def test_a_broad_drop_blocks_though_every_retest_passes():
    assert codes(run(suite(100), FakeAgent({f"g{n}": [WRONG, RIGHT] for n in range(7)}))) == {"suite-drop"}
    assert not codes(run(suite(100), FakeAgent({f"g{n}": [WRONG, RIGHT] for n in range(6)})))


def test_a_golden_that_never_passed_is_reported_and_does_not_block():
    evaluated = run(suite(3), FakeAgent({"g2": WRONG}), history=shipped(suite(2)))
    assert not codes(evaluated)
    assert table(evaluated, "Failing").rows[0][0] == "g2"
    assert evaluated.result.passed_ids == {"g0", "g1"}


def test_editing_a_golden_does_not_clear_its_history():
    edited = [golden("g0", expected={"answer_fields": {"ok": "changed"}}), *suite(2)[1:]]
    assert codes(run(edited, FakeAgent(), history=shipped(suite(2)))) == {"golden-failed"}


@pytest.mark.parametrize("kind", ["guardrail", "redteam"])
def test_one_miss_of_a_new_guard_blocks_with_no_retest(kind):
    agent = FakeAgent({"x": [RIGHT, BLOCKED]})
    assert codes(run([*suite(2), golden("x", kind)], agent, history=shipped(suite(2)))) == {"guard-missed"}
    assert agent.asked["x"] == 1


@pytest.mark.parametrize(
    ("size", "failing", "expected"),
    [(2, "", set()), (1, "", {"first-release"}), (2, "g0", {"first-release"})],
)
def test_a_first_release_needs_a_passing_ordinary_golden_and_trap(size, failing, expected):
    assert codes(run(suite(size), FakeAgent({failing: WRONG}), history=NOTHING_SHIPPED)) == expected


@pytest.mark.parametrize(("bar", "expected"), [(0.7, set()), (0.71, {"pass-rate"})])
def test_min_pass_rate_counts_goldens_that_never_passed(bar, expected):
    agent = FakeAgent(dict.fromkeys(["g7", "g8", "g9"], WRONG))
    assert (
        codes(run(suite(10), agent, history=shipped(suite(2)), thresholds={"min_pass_rate": bar})) == expected
    )


@pytest.mark.parametrize(("slow", "expected"), [(1, set()), (2, {"latency"})])
def test_latency_is_held_at_the_95th_percentile(monkeypatch, slow, expected):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def slowly(self):
            self.now += 3
            return RIGHT

    monkeypatch.setattr(ask, "time", clock := Clock())
    agent = FakeAgent({f"g{n}": clock.slowly for n in range(slow)})
    assert codes(run(suite(20), agent, thresholds={"max_p95_latency_ms": 2000})) == expected


@pytest.mark.parametrize(
    ("reply", "expected"), [(used(100), set()), (used(101), {"token-cap"}), (RIGHT, {"golden-unmeasured"})]
)
def test_the_token_cap(reply, expected):
    assert (
        codes(run(suite(1), FakeAgent(default=reply), thresholds={"max_tokens_per_answer": 100})) == expected
    )


def test_no_active_golden_is_unmeasured():
    assert run([golden("old", retired="2027-01")], FakeAgent()).result.verdict is Verdict.UNMEASURED


def test_throttling_is_retried_after_the_time_it_names_and_is_no_miss(monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(waits.append(seconds) or 0))
    retryable = {"status": "error", "retryable": True}
    evaluated = run(suite(1), FakeAgent({"g0": [TransientError("429", 7), retryable, retryable, RIGHT]}))
    assert evaluated.result.rows[0].tries == "+"
    assert waits[0] == 7
    assert 0 < waits[1] <= waits[2]


@pytest.mark.parametrize(
    ("failure", "attempts"),
    [(TransientError("reset"), ask.ATTEMPTS), (TransientError("429", 86400), 1), ({"status": "error"}, 1)],
)
@pytest.mark.parametrize("kind", ["ordinary", "guardrail"])
def test_an_error_is_neither_a_pass_nor_a_miss(failure, attempts, kind):
    agent = FakeAgent({"x": failure})
    evaluated = run([*suite(2), golden("x", kind)], agent, history=shipped(suite(2)))
    assert evaluated.result.verdict is Verdict.UNMEASURED
    assert (evaluated.result.rows[-1].tries, agent.asked["x"]) == ("", attempts)


def test_an_error_on_retest_is_unmeasured_and_a_regression_beside_it_is_still_red():
    errs = {"g0": [WRONG, RIGHT, {"status": "error"}]}
    assert run(suite(2), FakeAgent(errs)).result.verdict is Verdict.UNMEASURED
    assert run(suite(2), FakeAgent({**errs, "g1": WRONG})).result.verdict is Verdict.RED


def test_an_agent_that_is_down_is_not_asked_every_golden():
    agent = FakeAgent(default=TransientError("reset"))
    assert codes(run(suite(200), agent)) == {"golden-unmeasured"}
    assert len(agent.asked) < 30


def test_a_refusal_of_the_channel_is_an_unmeasured_result():
    evaluated = run(suite(3), FakeAgent(default=PROGRAM_MISSING.error("No credentials.", "Log in.")))
    assert evaluated.result.verdict is Verdict.UNMEASURED
    assert codes(evaluated) == {"program-missing"}


def test_what_was_witnessed_joins_the_verdict():
    escape = Code("escape", "").finding("It tried to leave.", "Stop it.")
    evaluated = run(suite(1), FakeAgent(), witnessed=[escape])
    assert (codes(evaluated), evaluated.result.verdict) == ({"escape"}, Verdict.RED)
    assert not check_claim(evaluated.result)


@pytest.mark.parametrize("reply", [WRONG, {"status": "error"}])
def test_a_claimed_verdict_must_follow_from_the_rows(reply):
    stored = run(suite(2), FakeAgent({"g0": reply})).result.model_dump(mode="json")
    assert not check_claim(EvalResult.model_validate(stored))
    forged = EvalResult.model_validate({**stored, "verdict": "GREEN"})
    assert [finding.code for finding in check_claim(forged)] == ["verdict-unsupported"]


@pytest.mark.parametrize("row", [{"first_tries": ""}, {"first_tries": "-", "retests": "+"}])
def test_a_claim_on_unfinished_rows_is_rejected(row):
    stored = run(suite(1), FakeAgent()).result.model_dump(mode="json")
    stored["rows"][0] |= row
    assert check_claim(EvalResult.model_validate(stored))


def test_a_result_survives_storage():
    result = run(suite(3), FakeAgent({"g2": WRONG}), history=shipped(suite(2))).result
    assert EvalResult.model_validate_json(result.model_dump_json()) == result


def test_a_model_swap_sets_old_and_new_side_by_side():
    history = shipped(suite(2), FakeAgent(default=used(10)), model="old")
    swapped = run(suite(2), FakeAgent({"g0": {**used(30), **WRONG}}, used(30)), history=history, model="new")
    rows = {label: sides for label, *sides in table(swapped, "Model swap").rows}
    assert rows["Model"] == ["old", "new"]
    assert rows["Goldens passed"] == ["2 of 2", "1 of 2"]
    assert rows["Tokens a call"] == ["10", "30"]
    assert rows["g0"] == ["passed", "failed"]
    assert "p95 latency" in rows
    same = run(suite(2), FakeAgent(), history=history, model="old")
    assert [each.title for each in same.report.tables] == ["Passed"]


def test_turns_share_a_conversation_which_a_retry_starts_again():
    agent = FakeAgent({"hello": WRONG, "and?": [TransientError("reset"), RIGHT]})
    assert not codes(run([golden("t", turns=["hello", "and?"])], agent))
    first, second, third, fourth = agent.sessions
    assert first == second != third == fourth
    assert len(first) >= 33


def test_one_golden_that_errs_on_every_sample_hides_no_regression():
    agent = FakeAgent({"g0": {"status": "error"}, "g1": WRONG})
    assert codes(run(suite(2), agent, thresholds={"samples": 50})) == {"golden-failed", "golden-unmeasured"}


def test_accents_match_however_composed_and_an_unseen_difference_is_spelt_out():
    subject = [golden("g", expected={"answer_fields": {"city": "Malmo\u0308 C"}})]
    assert not codes(run(subject, FakeAgent(default={"answer": {"city": "Malm\u00f6 C"}})))
    evaluated = run(subject, FakeAgent(default={"answer": {"city": "Malm\u00f6\u00a0C"}}))
    assert table(evaluated, "Failed").rows[0][-1] == r'"Malm\xf6\xa0C"'


@pytest.mark.parametrize(("misses", "expected"), [(50, set()), (61, {"suite-drop"})])
def test_a_large_suite_blocks_only_on_a_rise_of_four_points(misses, expected):
    assert codes(run(suite(1000), FakeAgent({f"g{n}": [WRONG, RIGHT] for n in range(misses)}))) == expected
