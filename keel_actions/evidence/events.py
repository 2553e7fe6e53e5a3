"""What an envelope can record. These models are a stored format: add to them, and change nothing."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from keel_actions.agent.manifest import GuardrailPin, ModelPin
from keel_actions.core.findings import Verdict
from keel_actions.core.model import Model
from keel_actions.core.seat import Seat
from keel_actions.core.tiers import Severity
from keel_actions.evals.result import EvalResult
from keel_actions.evidence.permit import Permit
from keel_actions.harness.proposals import Stamp
from keel_actions.seats.records import Loosening, RulingRecord, SeatSignature


class FindingRecord(Model):
    code: str
    severity: Severity
    path: str | None
    message: str


class Judged(Model):
    """A verdict on one commit, with as much as was established before it."""

    verdict: Verdict
    commit: str
    bundle: str | None = None
    model: ModelPin | None = None
    guardrail: GuardrailPin | None = None
    findings: tuple[FindingRecord, ...] = ()
    results: EvalResult | None = None


class Release(Judged):
    """A GREEN one is the decision to promote."""

    kind: Literal["release"] = "release"
    # None when it was refused before it reached any.
    environment: str | None = None
    # The runtime's version, and the stored signature of the bundle.
    version: str | None = None
    signature: str | None = None
    seats: dict[Seat, tuple[str, ...]] = {}
    rulings: tuple[RulingRecord, ...] = ()
    loosenings: tuple[Loosening, ...] = ()
    # Goldens that passed in any promotion with this backend, so that the gate reads one record.
    ever_passed: tuple[str, ...] = ()


class Rollback(Model):
    kind: Literal["rollback"] = "rollback"
    environment: str
    # The sequence of the release that is live again, and what it held.
    release: int
    commit: str
    bundle: str
    model: str
    version: str
    withdrawn: str
    reason: str
    signed: SeatSignature


class Retirement(Model):
    kind: Literal["retirement"] = "retirement"
    environments: tuple[str, ...]
    commit: str
    rulings: tuple[RulingRecord, ...] = ()


class Stop(Model):
    kind: Literal["stop"] = "stop"
    note: str


class Resume(Model):
    kind: Literal["resume"] = "resume"
    # The notes of the stops that this lifts, which the audit store may have been down for.
    lifted: tuple[str, ...]
    reason: str
    signed: SeatSignature


class Outcome(StrEnum):
    VERIFIED = "VERIFIED"
    MISMATCH = "MISMATCH"
    # The permit is spent, and the tool's write was never called.
    NOT_RUN = "NOT_RUN"
    UNKNOWN = "UNKNOWN"


class Receipt(Model):
    """What came of a permit. The state before is the permit's."""

    kind: Literal["receipt"] = "receipt"
    permit: Permit
    signed: SeatSignature
    outcome: Outcome
    # None if the state could not be read back.
    after: Stamp | None
    # The fields of the postcondition that it lacks.
    unmet: tuple[str, ...]
    detail: str | None


class Rejection(Model):
    kind: Literal["rejection"] = "rejection"
    proposal: str
    reason: str
    signed: SeatSignature


Event = Annotated[
    Release | Rollback | Retirement | Stop | Resume | Receipt | Rejection, Field(discriminator="kind")
]
