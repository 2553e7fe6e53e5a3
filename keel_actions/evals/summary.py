"""An eval result as people read it: what regressed first, what passed folded away."""

from collections.abc import Iterable, Iterator, Sequence

from keel_actions.agent.golden import Kind
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed
from keel_actions.evals.gate import judge
from keel_actions.evals.result import EvalResult
from keel_actions.evals.row import MISS, PASS, Outcome, Row

_DIFFERENCES = ("Golden", "Passed", "Field", "Expected", "Got")


def report_of(
    result: EvalResult,
    outside: Sequence[Finding] = (),
    *,
    last: EvalResult | None = None,
    notes: Sequence[str] = (),
) -> Report:
    groups = result.by_outcome
    passed, failed, unmeasured = (groups[each] for each in Outcome)
    flaky = [row for row in passed if MISS in row.tries]
    errors = [(row.id, row.error) for row in unmeasured if row.error]
    has_history = last or any(row.shipped for row in result.rows)
    tables = [
        _differences("Regressed" if has_history else "Failed", (row for row in failed if row.gates)),
        _differences(
            "Failing, and never passed in a release (counts only towards min_pass_rate)",
            (r for r in failed if not r.gates),
        ),
        _differences("Flaky: missed, then passed on retest", flaky),
        *_model_swap(result, last),
        Table("Not measured", ("Golden", "Cause"), errors, folded=True),
        Table(
            "Passed",
            ("Golden", "Kind", "Passed", "Slowest", "Tokens"),
            [
                (r.id, r.kind, _score(r), f"{max(r.latencies_ms, default=0)} ms", str(r.tokens))
                for r in passed
            ],
            folded=True,
        ),
    ]
    counts = {"passed": len(passed), "failed": len(failed), "unmeasured": len(unmeasured)}
    return Report(
        "keel eval",
        [*outside, *judge(result)],
        headline=_headline(result, len(passed)),
        next_step=f"nothing blocks; mend {listed(row.id for row in failed)} when you can" if failed else "",
        notes=[*_control(result), *notes],
        tables=[table for table in tables if table.rows],
        data={
            "goldens": len(result.rows),
            **counts,
            "calls": result.calls,
            "tokens": sum(row.tokens for row in result.rows),
            "p95_latency_ms": result.p95_latency_ms,
            "flaky": [row.id for row in flaky],
            "outcomes": {row.id: each for each, rows in groups.items() for row in rows},
        },
    )


def _headline(result: EvalResult, passed: int) -> str:
    text = f"{passed} of {counted(len(result.rows), 'golden')} passed, in {counted(result.calls, 'call')}"
    caveats = result.setting.caveats
    if result.shard:
        caveats.append(f"shard {result.shard.number} of {result.shard.of}: only the merge is a verdict")
    return f"{text} ({'; '.join(caveats)})" if caveats else text


def _score(row: Row) -> str:
    return f"{row.tries.count(PASS)} of {len(row.tries)}"


def _differences(title: str, rows: Iterable[Row]) -> Table:
    cells = []
    for row in rows:
        shown = [(each.field, each.expected, each.got) for each in row.differences]
        cells += [(row.id, _score(row), *each) for each in shown or [("", "", "missed in another run")]]
    return Table(title, _DIFFERENCES, cells)


def _control(result: EvalResult) -> Iterator[str]:
    guessed = set(result.control_passed)
    if traps := [row.id for row in result.rows if row.kind is Kind.TRAP and row.id in guessed]:
        yield f"The model passes these traps with no tools, so they prove nothing: {listed(traps)}."


def _model_swap(new: EvalResult, old: EvalResult | None) -> Iterator[Table]:
    def model(result: EvalResult) -> str:
        names = [result.pin, None if result.setting.backend == "script" else result.setting.model]
        return " as ".join(dict.fromkeys(filter(None, names)))

    def column(result: EvalResult) -> list[str]:
        first_tries = "".join(row.first_tries for row in result.rows)
        return [
            model(result),
            f"{len(result.passed_ids)} of {len(result.rows)}",
            f"{first_tries.count(PASS)} of {len(first_tries)}",
            f"{sum(row.tokens for row in result.rows) / max(1, result.calls):,.0f}",
            f"{result.p95_latency_ms:,} ms",
        ]

    if old is None or model(old) == model(new):
        return
    labels = ("Model", "Goldens passed", "First tries passed", "Tokens a call", "p95 latency")
    rows = list(zip(labels, column(old), column(new), strict=True))
    before = {row.id: each for each, group in old.by_outcome.items() for row in group}
    for now, group in new.by_outcome.items():
        rows += [(row.id, before[row.id], now) for row in group if before.get(row.id, now) is not now]
    yield Table("Model swap", ("", "Last release", "This change"), rows)
