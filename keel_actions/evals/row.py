"""One golden's evidence, and the sequential test that settles it.

A miss scores 2 and a pass scores -1, so a golden that passes under two times in three drifts upwards.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import Field

from keel_actions.agent.golden import Kind

PASS, MISS = "+", "-"
MISSES_TO_FAIL = 4
_MISS_SCORE = 2
_FAILS_AT = MISSES_TO_FAIL * _MISS_SCORE
_PASSES_AT = -2
_MAX_RETESTS = 20

# One mark for each try, in order.
Marks = Annotated[str, Field(pattern=r"^[+-]*$")]


class Tally(NamedTuple):
    misses: int = 0
    tries: int = 0

    @classmethod
    def of(cls, marks: str) -> "Tally":
        return cls(marks.count(MISS), len(marks))

    @property
    def rate(self) -> float:
        return self.misses / self.tries if self.tries else 0.0


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNMEASURED = "unmeasured"


@dataclass(frozen=True, slots=True)
class Difference:
    """Ready to show: `got` has been redacted."""

    field: str
    expected: str
    got: str

    def __str__(self) -> str:
        return f"{self.field}: expected {self.expected}, got {self.got}"


@dataclass(slots=True)
class Row:
    id: str
    kind: Kind
    # Of all that decides whether an answer is right.
    digest: str
    # False for a golden that has never passed in a shipped release.
    established: bool = True
    first_tries: Marks = ""
    retests: Marks = ""
    error: str | None = None
    # Other runs on this bundle: all their tries, and the first tries that the suite test counts.
    pooled: Marks = ""
    pooled_first_tries: Marks = ""
    # First tries in the latest shipped releases.
    shipped: Marks = ""
    latencies_ms: tuple[int, ...] = ()
    tokens: int = 0
    peak_tokens: int = 0
    tokens_unreported: bool = False
    # The first try that missed.
    differences: tuple[Difference, ...] = ()
    path: str | None = None
    line: int | None = None

    @property
    def tries(self) -> str:
        return self.first_tries + self.retests

    @property
    def gates(self) -> bool:
        return self.established or self.kind.guards


def _score(marks: str) -> int:
    return marks.count(MISS) * _MISS_SCORE - marks.count(PASS)


def _debt(row: Row) -> int:
    """Other runs' misses must be outweighed. Their passes buy nothing, or they would hide a new fault."""
    return max(0, _score(row.pooled)) if row.pooled else 0


def retests_wanted(row: Row) -> int:
    """The fewest further tries that could settle the golden; none when it is settled."""
    tries, debt = row.tries, _debt(row)
    if (MISS not in tries and not debt) or row.error or row.kind.guards:
        return 0
    score = _score(tries)
    to_fail = -((score - _FAILS_AT) // _MISS_SCORE)
    to_pass = score + debt - _PASSES_AT
    # The limit grows with the debt, so that one healthy run can clear what an outage left.
    return max(0, min(to_fail, to_pass, _MAX_RETESTS + 2 * debt - len(row.retests)))


def outcome(row: Row, samples: int) -> Outcome:
    tries, complete = row.tries, not row.error and len(row.first_tries) >= samples
    if MISS not in tries and MISS not in row.pooled:
        return Outcome.PASSED if complete else Outcome.UNMEASURED
    if row.kind.guards or _score(tries) >= _FAILS_AT:
        return Outcome.FAILED
    if not complete or retests_wanted(row):
        return Outcome.UNMEASURED
    return Outcome.FAILED if _score(tries) + _debt(row) > 0 else Outcome.PASSED
