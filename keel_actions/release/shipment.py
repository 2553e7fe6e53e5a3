"""What a release is asked to ship, and what it has established so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from keel_actions.agent.files import AgentFiles
from keel_actions.bundle.provenance import SignedBundle, Source
from keel_actions.check.change import Vouch
from keel_actions.check.checked import Checked
from keel_actions.core.digests import digest_of
from keel_actions.core.findings import Finding
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report
from keel_actions.evidence.events import Release, Retirement
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.release.candidate import Tried
from keel_actions.release.judged import Masker
from keel_actions.seats.records import RulingRecord
from keel_actions.targets.protocols import Target


@dataclass(frozen=True)
class Shipment:
    agent: str
    commit: str
    repository: Repository
    files: AgentFiles
    platform: Platform
    target: Target
    # Called only once the history is GREEN.
    signed_bundle: Callable[[Source], SignedBundle]
    today: date
    progress: Progress
    vouch: Vouch | None = None


@dataclass
class Established:
    """A verdict at any point of a release records as much of this as there is."""

    shipment: Shipment
    report: Report = field(default_factory=lambda: Report("Release"))
    checked: Checked | None = None
    signed: SignedBundle | None = None
    environment: str | None = None
    tried: Tried | None = None

    def add(self, findings: Sequence[Finding]) -> None:
        self.report = replace(self.report, findings=list(dict.fromkeys([*self.report.findings, *findings])))

    def add_trial(self, environment: str, tried: Tried) -> None:
        assert self.checked
        check, gate = self.checked.report, tried.evaluated.report
        self.tried = tried
        self.report = replace(
            gate,
            tier=self.shipment.platform.tier_of([environment]),
            findings=[*gate.findings, *check.findings],
            tables=[*check.tables, *gate.tables],
            notes=[*check.notes, *gate.notes],
        )

    def _masker(self) -> Masker:
        return Masker.of(self.shipment.platform, self.shipment.files)

    def _rulings(self) -> tuple[RulingRecord, ...]:
        return self._masker().fields(self.checked.rulings if self.checked else (), "reason")

    def as_verdict(self) -> Release:
        masker = self._masker()
        return Release(
            **masker.judged(self.report, self.shipment.files),
            environment=self.environment,
            bundle=self.signed.bundle.digest if self.signed else None,
            results=self.tried.evaluated.result if self.tried else None,
            rulings=self._rulings(),
            loosenings=masker.fields(
                self.checked.loosenings if self.checked else (), "what", "before", "after"
            ),
        )

    def as_promotion(self, signed: SignedBundle, tried: Tried) -> Release:
        promotion = {
            "version": tried.version,
            "signature": digest_of(signed.signature),
            "seats": self.shipment.files.required_manifest().seats,
            "ever_passed": tuple(sorted({*tried.history.passed, *tried.evaluated.result.passed_ids})),
        }
        return self.as_verdict().model_copy(update=promotion)

    def as_retirement(self, environments: Sequence[str]) -> Retirement:
        return Retirement(
            environments=tuple(environments), commit=self.shipment.commit, rulings=self._rulings()
        )
