"""What a verb has to say. One report feeds the terminal, the job summary, the annotations and the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from keel_actions.core.findings import Finding, Nature, Verdict
from keel_actions.core.tiers import Effect, Tier, effect_of

_EXIT_CODES = {Verdict.GREEN: 0, Verdict.RED: 1, Verdict.UNMEASURED: 3}
_WRONG_USAGE = 2


@dataclass(frozen=True)
class Table:
    """Plain text in rows. A folded table is detail: closed in a summary, and shown by --verbose."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False


@dataclass(frozen=True)
class Report:
    """Every finding blocks at some tier, so what must never block is a note or a table."""

    title: str
    findings: Sequence[Finding] = ()
    tier: Tier = Tier.PRODUCTION
    # Stands on the verdict line, after the verdict.
    headline: str = ""
    # What to do next when nothing blocks; otherwise the first blocking finding's fix says it.
    next_step: str = ""
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    # The verb's own product, such as an answer, printed before the verdict line.
    text: str = ""
    # Further keys of the --json object. Its plain values are also the action's outputs.
    data: Mapping[str, Any] = field(default_factory=dict)

    def effect(self, finding: Finding) -> Effect:
        return effect_of(finding.severity, self.tier)

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if self.effect(finding) is Effect.BLOCK]

    @property
    def verdict(self) -> Verdict:
        natures = {finding.nature for finding in self.blocking}
        if Nature.FAULT in natures:
            return Verdict.RED
        return Verdict.UNMEASURED if natures else Verdict.GREEN

    @property
    def exit_code(self) -> int:
        if any(finding.nature is Nature.USAGE for finding in self.findings):
            return _WRONG_USAGE
        return _EXIT_CODES[self.verdict]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.data,
            "verdict": self.verdict,
            "findings": [{**finding.as_json(), "effect": self.effect(finding)} for finding in self.findings],
            "headline": self.headline,
            "notes": list(self.notes),
        }
