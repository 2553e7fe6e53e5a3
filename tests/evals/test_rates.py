"""The published detection rates, on fewer runs than benchmarks/gate.py takes."""

import random

import pytest

from benchmarks.gate import SCENARIOS, simulate
from tests.support.evals import RIGHT, WRONG, FakeAgent, run, suite


def test_an_unchanged_agent_is_rarely_blocked_and_cheap_to_ask():
    rates = simulate(SCENARIOS["Unchanged"](100), 1000)
    assert rates.blocked <= 0.01
    assert rates.calls <= 115


@pytest.mark.parametrize(
    ("scenario", "samples", "runs", "caught"),
    [
        ("One at 0%", 1, 100, 1.0),
        ("One at 10%", 1, 2000, 0.88),
        ("One at 10%", 2, 500, 0.97),
        ("All at 85%", 1, 500, 0.98),
    ],
)
def test_a_regression_is_caught(scenario, samples, runs, caught):
    assert simulate(SCENARIOS[scenario](100), runs, samples=samples).blocked >= caught


def test_an_agent_that_shipped_at_90_percent_is_held_to_that():
    assert simulate([0.9] * 100, 100).blocked > 0.8
    assert simulate([0.9] * 100, 200, shipped=0.9).blocked < 0.15
    assert simulate([0.65] * 100, 50, shipped=0.9).blocked == 1


@pytest.mark.parametrize(("chance", "verdict"), [(0.98, "GREEN"), (0.85, "RED")])
def test_the_whole_eval_behaves_as_the_simulation_does(chance, verdict):
    rng = random.Random(0)
    agent = FakeAgent(default=lambda: RIGHT if rng.random() < chance else WRONG)
    assert [run(suite(100), agent).result.verdict for _ in range(10)] == [verdict] * 10
