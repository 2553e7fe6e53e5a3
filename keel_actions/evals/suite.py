"""The test over the whole suite, which sees a drop too shallow for any one golden's retests."""

from collections.abc import Sequence
from math import exp, lgamma, log
from typing import NamedTuple

from keel_actions.evals.row import Outcome, Row, Tally, outcome

_USUAL_MISS_RATE = 0.02
# A rise must be both this large and this unlikely.
_SMALLEST_RISE = 0.04
_FALSE_ALARMS = 0.005
# Shipped releases set the bar in place of the usual rate once they are this unlikely to have that rate.
_FLAKY_BY_NATURE = 0.02
_MAX_SWEEPS = 5


class Drop(NamedTuple):
    seen: Tally
    usual_rate: float
    # True when this run's own first tries show none.
    only_pooled: bool


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _chance_at_usual_rate(seen: Tally) -> float:
    """Of this many misses or more: the binomial tail."""
    miss, hit = log(_USUAL_MISS_RATE), log(1 - _USUAL_MISS_RATE)
    fewer = (_log_choose(seen.tries, k) + k * miss + (seen.tries - k) * hit for k in range(seen.misses))
    return 1 - sum(map(exp, fewer))


def _chance_at_same_rate(seen: Tally, shipped: Tally) -> float:
    """Of this many of all the misses or more falling to `seen`: Fisher's exact test."""
    misses = seen.misses + shipped.misses
    ways = _log_choose(seen.tries + shipped.tries, misses)
    return sum(
        exp(_log_choose(seen.tries, k) + _log_choose(shipped.tries, misses - k) - ways)
        for k in range(seen.misses, min(misses, seen.tries) + 1)
    )


def suite_drop(rows: Sequence[Row], samples: int) -> Drop | None:
    """Over the goldens that gate and passed; the others have findings of their own, or never block."""
    rows = [r for r in rows if r.established and not r.kind.guards and outcome(r, samples) is Outcome.PASSED]
    own = "".join(row.first_tries for row in rows)
    pooled = "".join(row.pooled_first_tries for row in rows)
    shipped = Tally.of("".join(row.shipped for row in rows))
    flaky = _chance_at_usual_rate(shipped) < _FLAKY_BY_NATURE
    usual = shipped.rate if flaky else _USUAL_MISS_RATE
    for seen, only_pooled in ((Tally.of(own), False), (Tally.of(own + pooled), True)):
        if seen.rate >= usual + _SMALLEST_RISE:
            chance = _chance_at_same_rate(seen, shipped) if flaky else _chance_at_usual_rate(seen)
            if chance < _FALSE_ALARMS:
                return Drop(seen, usual, only_pooled)
    return None


def sweep_wanted(rows: Sequence[Row], samples: int) -> list[Row]:
    """The goldens to ask once more, when only other runs show a drop: it may have been an outage."""
    if not any(row.pooled_first_tries for row in rows):
        return []
    drop = suite_drop(rows, samples)
    if drop is None or not drop.only_pooled:
        return []
    return [
        row
        for row in rows
        if len(row.first_tries) < samples * (1 + _MAX_SWEEPS)
        and not row.kind.guards
        and outcome(row, samples) is Outcome.PASSED
    ]
