"""Findings, the codes that explain them, and the error that carries them."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from keel_actions.core.seat import Seat
from keel_actions.core.tiers import Severity


class Verdict(StrEnum):
    GREEN = "GREEN"
    RED = "RED"
    UNMEASURED = "UNMEASURED"


class Nature(Enum):
    FAULT = "RED"
    UNKNOWN = "UNMEASURED"
    USAGE = "wrong usage"


@dataclass(frozen=True, slots=True)
class Code:
    """A kind of finding. Each package lists its own in codes.py, and docs/findings.md is made from those."""

    name: str
    meaning: str
    severity: Severity = Severity.CRITICAL
    nature: Nature = Nature.FAULT

    def finding(
        self,
        message: str,
        fix: str,
        *,
        path: str | None = None,
        line: int | None = None,
        seat: Seat | None = None,
    ) -> "Finding":
        return Finding(self.name, self.severity, message, fix, path, line, seat, self.nature)

    def error(
        self, message: str, fix: str, *, path: str | None = None, line: int | None = None
    ) -> "KeelError":
        return KeelError(self.finding(message, fix, path=path, line=line))


@dataclass(frozen=True, slots=True)
class Finding:
    """Its texts are plain, never markup: whatever shows them escapes them."""

    code: str
    severity: Severity
    message: str
    fix: str
    path: str | None = None
    line: int | None = None
    seat: Seat | None = None
    nature: Nature = Nature.FAULT

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""

    def as_json(self) -> dict[str, str | int | None]:
        shown = ("code", "severity", "path", "line", "seat", "message", "fix")
        return {name: getattr(self, name) for name in shown}


class KeelError(Exception):
    """A step cannot go on, for reasons that a user can act on."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("; ".join(finding.message for finding in findings))
        self.findings = findings
