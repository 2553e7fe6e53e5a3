"""How often the eval gate blocks agents of known reliability. Prints the table of docs/eval-gate.md.

python -m benchmarks.gate
"""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keel_actions.agent.channel import Setting
from keel_actions.agent.golden import Kind
from keel_actions.agent.thresholds import Thresholds
from keel_actions.core.findings import Verdict
from keel_actions.evals.gate import next_round, recall, verdict_of
from keel_actions.evals.result import EvalResult, History
from keel_actions.evals.row import MISS, PASS, Row

SETTING = Setting(backend="simulated", model="coin", isolation="none", trace="self-reported")
HEALTHY = 0.98
# Goldens -> runs for each cell.
RUNS = {10: 5000, 100: 5000, 1000: 1000}

# The chance that each of n goldens passes a try.
SCENARIOS: dict[str, Callable[[int], list[float]]] = {
    "Unchanged": lambda n: [HEALTHY] * n,
    "One at 0%": lambda n: [0.0] + [HEALTHY] * (n - 1),
    "One at 10%": lambda n: [0.1] + [HEALTHY] * (n - 1),
    "One at 50%": lambda n: [0.5] + [HEALTHY] * (n - 1),
    "All at 85%": lambda n: [0.85] * n,
    "All at 93%": lambda n: [0.93] * n,
}


class Rates(NamedTuple):
    blocked: float
    calls: float


def one_run(
    chances: Sequence[float], samples: int, history: History | None, rng: random.Random
) -> EvalResult:
    """The gate decides what is asked and gives the verdict. Only the agent is simulated."""
    rows = [Row(str(number), Kind.ORDINARY, "") for number in range(len(chances))]
    if history:
        recall(rows, history)
    while tries := next_round(rows, samples):
        for row, retest in tries:
            mark = PASS if rng.random() < chances[int(row.id)] else MISS
            if retest:
                row.retests += mark
            else:
                row.first_tries += mark
    return EvalResult(
        verdict=Verdict.UNMEASURED, setting=SETTING, thresholds=Thresholds(samples=samples), rows=tuple(rows)
    )


def simulate(chances: Sequence[float], runs: int, *, samples: int = 1, shipped: float | None = None) -> Rates:
    """With `shipped`, each run follows a release of its own whose goldens all had that chance."""
    rng, blocked, calls = random.Random(0), 0, 0
    for _ in range(runs):
        history = None
        if shipped is not None:
            last = one_run([shipped] * len(chances), samples, None, rng)
            history = History(last.passed_ids, last)
        result = one_run(chances, samples, history, rng)
        blocked += verdict_of(result) is not Verdict.GREEN
        calls += result.calls
    return Rates(blocked / runs, calls / runs)


def main() -> None:
    print("| Goldens | `samples` | History | Calls when unchanged |", " | ".join(SCENARIOS), "|")
    print("|---" * (4 + len(SCENARIOS)) + "|")
    for size, runs in RUNS.items():
        for samples, shipped in [(1, None), (2, None), *[(1, HEALTHY)] * (size == 100)]:
            rates = [
                simulate(each(size), runs, samples=samples, shipped=shipped) for each in SCENARIOS.values()
            ]
            cells = [
                f"{size:,}",
                str(samples),
                "one release" if shipped else "none",
                f"{rates[0].calls:,.0f}",
            ]
            print("|", " | ".join([*cells, *(f"{each.blocked:.1%}" for each in rates)]), "|", flush=True)


if __name__ == "__main__":
    main()
