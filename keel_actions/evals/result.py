"""What an eval leaves behind. It holds all that the gate ruled on, so anyone can rule on it again."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import SerializerFunctionWrapHandler, field_serializer

from keel_actions.agent.channel import Setting
from keel_actions.agent.thresholds import Thresholds
from keel_actions.core.findings import Verdict
from keel_actions.core.model import Model
from keel_actions.evals.row import Outcome, Row, outcome

_BLANK_ROW = {name: field.default for name, field in Row.__dataclass_fields__.items()}


class Shard(NamedTuple):
    number: int
    of: int


class EvalResult(Model):
    format: Literal[1] = 1
    verdict: Verdict
    setting: Setting
    # The manifest's model, which a stand-in backend does not show in `setting`.
    pin: str | None = None
    bundle: str | None = None
    thresholds: Thresholds
    first_release: bool = False
    shard: Shard | None = None
    rows: tuple[Row, ...]
    # Findings that came from outside the rows, such as an attempt to leave the box: code -> its verdict.
    outside: dict[str, Verdict] = {}
    # The goldens that the same model passed with no tools.
    control_passed: tuple[str, ...] = ()

    @field_serializer("rows", mode="wrap")
    def _without_blanks(self, rows: Any, dump: SerializerFunctionWrapHandler) -> list[dict[str, Any]]:
        return [
            {name: value for name, value in row.items() if value not in (_BLANK_ROW[name], [])}
            for row in dump(rows)
        ]

    @property
    def by_outcome(self) -> dict[Outcome, list[Row]]:
        groups: dict[Outcome, list[Row]] = {each: [] for each in Outcome}
        for row in self.rows:
            groups[outcome(row, self.thresholds.samples)].append(row)
        return groups

    @property
    def passed_ids(self) -> frozenset[str]:
        return frozenset(row.id for row in self.by_outcome[Outcome.PASSED])

    @property
    def calls(self) -> int:
        return sum(len(row.tries) for row in self.rows)

    @property
    def p95_latency_ms(self) -> int:
        latencies = sorted(each for row in self.rows for each in row.latencies_ms)
        return latencies[(len(latencies) * 95 + 99) // 100 - 1] if latencies else 0


@dataclass(frozen=True)
class History:
    """One backend's shipped releases: every golden that passed in any, and the latest result."""

    passed: frozenset[str]
    last: EvalResult | None
