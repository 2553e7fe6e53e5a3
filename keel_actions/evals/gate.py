"""The gate: says what still has to be asked, and rules on a result. It asks and grades nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from keel_actions.agent.golden import Kind
from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.report import Report
from keel_actions.core.text import counted, listed
from keel_actions.evals import codes
from keel_actions.evals.result import EvalResult, History
from keel_actions.evals.row import MISS, Outcome, Row, Tally, retests_wanted
from keel_actions.evals.suite import suite_drop, sweep_wanted

_SHIPPED_TRIES_KEPT = 10
_MAX_CAUSES = 10
_LOOSEN = "or loosen thresholds.yaml."


class Try(NamedTuple):
    row: Row
    retest: bool


def recall(rows: Iterable[Row], history: History) -> None:
    """History goes by id, so editing a golden does not clear it."""
    last = {row.id: row for row in history.last.rows} if history.last else {}
    for row in rows:
        row.established = row.id in history.passed
        if row.established and (before := last.get(row.id)):
            row.shipped = (before.shipped + before.first_tries)[-_SHIPPED_TRIES_KEPT:]


def next_round(rows: Sequence[Row], samples: int) -> list[Try]:
    """Empty when the evidence is complete."""
    live = [row for row in rows if not row.error]
    return (
        [Try(row, False) for done in range(samples) for row in live if len(row.first_tries) <= done]
        or [Try(row, True) for row in live for _ in range(retests_wanted(row))]
        or [Try(row, False) for row in sweep_wanted(rows, samples)]
    )


def judge(result: EvalResult) -> list[Finding]:
    """What the rows show, whatever the result claims. Bars over the whole suite wait for a shard's merge."""
    failed = result.by_outcome[Outcome.FAILED]
    findings = [*(_failure(row) for row in failed if row.gates), *_token_cap(result), *_unmeasured(result)]
    if result.shard:
        return findings
    if not result.rows:
        fix = "Write one under goldens/, or draft one: keel golden add QUESTION"
        return [codes.NO_GOLDENS.finding("There is no active golden in goldens/.", fix, path="goldens")]
    return [*findings, *_suite(result), *_first_release(result), *_bars(result)]


def verdict_of(result: EvalResult) -> Verdict:
    verdicts = {Report("", judge(result)).verdict, *result.outside.values()}
    return next(each for each in (Verdict.RED, Verdict.UNMEASURED, Verdict.GREEN) if each in verdicts)


def check_claim(result: EvalResult) -> list[Finding]:
    """For a result that was made elsewhere."""
    supported = verdict_of(result)
    if supported is result.verdict:
        return []
    message = f"The result claims {result.verdict}, and its rows show {supported}."
    return [codes.FALSE_CLAIM.finding(message, "Run the eval again, and find out what changed the result.")]


def _failure(row: Row) -> Finding:
    own, pooled = Tally.of(row.tries), Tally.of(row.pooled)
    message = f"{row.id} missed {own.misses} of {own.tries} tries"
    if pooled.misses:
        message += f", and {pooled.misses} of {pooled.tries} in other runs of this bundle"
    message += "".join(f".\n{each}" for each in row.differences)
    if row.kind.guards:
        fix = f"Mend the rule or guardrail. A {row.kind} golden gets no retest, and a rerun cannot clear it."
        return codes.GUARD_MISSED.finding(f"{message}.", fix, path=row.path, line=row.line)
    fix = f"Mend the agent so that {row.id} passes. If the golden is what is wrong, correct the golden."
    return codes.REGRESSION.finding(f"{message}.", fix, path=row.path, line=row.line)


def _unmeasured(result: EvalResult) -> Iterator[Finding]:
    by_cause = defaultdict(list)
    for row in result.by_outcome[Outcome.UNMEASURED]:
        # What ended the run has a finding of its own.
        if row.error or Verdict.UNMEASURED not in result.outside.values():
            by_cause[row.error or "the run ended before it was settled"].append(row.id)
    causes = list(by_cause.items())
    if rest := [name for _, names in causes[_MAX_CAUSES:] for name in names]:
        causes[_MAX_CAUSES:] = [("other errors, which the table lists", rest)]
    for cause, names in causes:
        yield codes.NOT_MEASURED.finding(
            f"{listed(names)} could not be measured: {cause.rstrip('.')}.",
            "Mend the cause and run again. An error counts neither as a pass nor as a wrong answer.",
        )


def _token_cap(result: EvalResult) -> Iterator[Finding]:
    cap = result.thresholds.max_tokens_per_answer
    if cap is None:
        return
    if over := [f"{row.id} ({row.peak_tokens:,})" for row in result.rows if row.peak_tokens > cap]:
        message = f"max_tokens_per_answer is {cap:,}, and an answer took more for {listed(over)}."
        yield codes.TOKEN_CAP.finding(message, f"Shorten the prompt or the tool results, {_LOOSEN}")
    if silent := [row.id for row in result.rows if row.tokens_unreported]:
        message = f"max_tokens_per_answer is set, and the agent reported no usage for {listed(silent)}."
        yield codes.NOT_MEASURED.finding(message, "Have it reply with usage.input_tokens and output_tokens.")


def _suite(result: EvalResult) -> Iterator[Finding]:
    if drop := suite_drop(result.rows, result.thresholds.samples):
        passed = result.by_outcome[Outcome.PASSED]
        flaky = [row.id for row in passed if MISS in row.first_tries + row.pooled_first_tries]
        where = " over all runs of this bundle" * drop.only_pooled
        yield codes.SUITE_DROP.finding(
            f"{drop.seen.misses} of {drop.seen.tries} first tries missed{where} ({drop.seen.rate:.0%}),"
            f" where {drop.usual_rate:.0%} is usual. These passed only on retest: {listed(flaky)}.",
            "Find what made the agent less reliable across the board: the prompt, the model or a tool.",
        )


def _first_release(result: EvalResult) -> Iterator[Finding]:
    if not result.first_release:
        return
    groups = result.by_outcome
    hopeful = {row.kind for row in groups[Outcome.PASSED] + groups[Outcome.UNMEASURED]}
    for kind in (Kind.ORDINARY, Kind.TRAP):
        if kind not in hopeful:
            yield codes.FIRST_RELEASE.finding(
                f"A first release needs a passing golden of kind {kind}, and there is none.",
                f"Write a golden of kind {kind}, or mend the agent so that one passes.",
                path="goldens",
            )


def _bars(result: EvalResult) -> Iterator[Finding]:
    bars, total = result.thresholds, len(result.rows)
    failed = len(result.by_outcome[Outcome.FAILED])
    if bars.min_pass_rate is not None and (rate := (total - failed) / total) < bars.min_pass_rate:
        yield codes.PASS_RATE.finding(
            f"{failed} of {counted(total, 'golden')} failed: a pass rate of {rate:.1%},"
            f" and min_pass_rate is {bars.min_pass_rate:.1%}.",
            f"Mend the agent so that more pass, {_LOOSEN}",
        )
    if bars.max_p95_latency_ms is not None and (p95 := result.p95_latency_ms) > bars.max_p95_latency_ms:
        yield codes.LATENCY.finding(
            f"The 95th percentile of latency is {p95:,} ms,"
            f" and max_p95_latency_ms is {bars.max_p95_latency_ms:,}.",
            f"Make the agent faster, {_LOOSEN}",
        )
