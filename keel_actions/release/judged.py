"""A report as the evidence keeps it: with no secret, and no text that a rule masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from keel_actions.agent.files import AgentFiles
from keel_actions.core.model import Model
from keel_actions.core.report import Report
from keel_actions.core.text import printable, shortened
from keel_actions.evidence.events import FindingRecord
from keel_actions.harness.rules import Rulebook
from keel_actions.policy.platform import Platform

M = TypeVar("M", bound=Model)

_MAX_FINDINGS = 200


@dataclass(frozen=True)
class Masker:
    rules: Rulebook

    @classmethod
    def of(cls, platform: Platform, files: AgentFiles | None = None) -> "Masker":
        return cls(Rulebook((*platform.rules, *(placed.rule for placed in (files.rules if files else ())))))

    def text(self, text: str) -> str:
        return shortened(self.rules.conceal(printable(text)), 2000)

    def fields(self, records: Sequence[M], *names: str) -> tuple[M, ...]:
        return tuple(
            record.model_copy(update={name: self.text(getattr(record, name)) for name in names})
            for record in records
        )

    def judged(self, report: Report, files: AgentFiles) -> dict[str, Any]:
        """The fields that a release and a pull request's trial share."""
        # Blocking ones first, so that the limit never drops the cause of the verdict.
        findings = list(dict.fromkeys([*report.blocking, *report.findings]))[:_MAX_FINDINGS]
        return {
            "verdict": report.verdict,
            "commit": files.tree.commit,
            "model": files.manifest and files.manifest.model,
            "guardrail": files.manifest and files.manifest.guardrail,
            "findings": [
                FindingRecord(
                    code=finding.code,
                    severity=finding.severity,
                    path=finding.path and printable(finding.path),
                    message=self.text(finding.message),
                )
                for finding in findings
            ],
        }
