"""What the live calls say is going wrong. The newest calls are set against the ones before them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from keel_actions.agent.reply import Status
from keel_actions.core.text import listed
from keel_actions.harness.runs import RunRecord

RECENT = 20
_REPEATED = 3
_FACTOR = 2
_FEWEST_TO_COMPARE = 10


@dataclass(frozen=True)
class Flag:
    name: str
    detail: str


def _failures(recent: Sequence[RunRecord]) -> Iterator[Flag]:
    if (failed := sum(run.status is Status.ERROR for run in recent)) >= _REPEATED:
        yield Flag("repeated failures", f"{failed} of the last {len(recent)} calls failed.")


def _costs(runs: Sequence[RunRecord]) -> list[int]:
    # A call that never reached the model would make the others look dear.
    return [run.usage.total for run in runs if run.usage.total]


def _cost_spike(recent: Sequence[RunRecord], earlier: Sequence[RunRecord]) -> Iterator[Flag]:
    now, before = _costs(recent), _costs(earlier)
    if now and len(before) >= _FEWEST_TO_COMPARE and mean(now) >= _FACTOR * mean(before):
        yield Flag("cost spike", f"{mean(now):,.0f} tokens a call, up from {mean(before):,.0f}.")


def _tool_error_rate(runs: Sequence[RunRecord]) -> float:
    return sum(len(run.tools_failed) for run in runs) / max(1, sum(len(run.tools) for run in runs))


def _tool_errors(recent: Sequence[RunRecord], earlier: Sequence[RunRecord]) -> Iterator[Flag]:
    failed = [name for run in recent for name in run.tools_failed]
    now, before = _tool_error_rate(recent), _tool_error_rate(earlier)
    if len(failed) >= _REPEATED and now >= min(1, _FACTOR * before):
        since = f", against {before:.0%} before" if earlier else ""
        names = listed(sorted(set(failed)))
        yield Flag("rising tool errors", f"{now:.0%} of tool calls failed{since}: {names}.")


def flags_of(runs: Sequence[RunRecord]) -> list[Flag]:
    """The calls are one environment's, newest first."""
    recent, earlier = runs[:RECENT], runs[RECENT:]
    return [*_failures(recent), *_cost_spike(recent, earlier), *_tool_errors(recent, earlier)]
