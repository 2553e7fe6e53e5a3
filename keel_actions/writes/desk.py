"""Where people decide on proposals. A permit is checked, then consumed, and only then is anything written."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from keel_actions.core.codes import USAGE
from keel_actions.core.digests import canonical
from keel_actions.core.failures import explain
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.tree import Tree
from keel_actions.evidence.events import Outcome, Receipt, Rejection
from keel_actions.git.repository import Repository
from keel_actions.harness.proposals import Proposal
from keel_actions.release.journal import Journal
from keel_actions.release.orders import OrderSigner
from keel_actions.seats.orders import verify_order
from keel_actions.seats.records import SeatSignature
from keel_actions.writes import codes
from keel_actions.writes.permits import (
    PERMIT_NAMESPACE,
    REJECTION_NAMESPACE,
    drift,
    permit_for,
    permit_objections,
    seat_objections,
)
from keel_actions.writes.records import Decision, Records, SignedPermit
from keel_actions.writes.subject import Reading, Subject, refuse_outdated


def now() -> datetime:
    return datetime.now(UTC)


def _refuse(objections: Iterable[Finding]) -> None:
    if findings := list(objections):
        raise KeelError(*findings)


def _cause(error: Exception) -> str:
    return " ".join(finding.message for finding in explain(error))


@dataclass(frozen=True)
class Examined:
    """A proposal that could run, with its target's state as it was a moment ago."""

    proposal: Proposal
    subject: Subject
    reading: Reading


@dataclass
class Desk:
    journal: Journal
    repository: Repository

    @cached_property
    def records(self) -> Records:
        return Records(self.journal.target.records, self.journal.agent)

    def refuse_decided(self, proposal: str) -> None:
        if decision := self.records.decision(proposal):
            taken, see = decision.taken, f"See what came of it: keel approve {proposal}"
            when = f"{taken.signed.login} at {decision.at:%Y-%m-%d %H:%M:%S %Z}"
            if isinstance(taken, Rejection):
                message = f"Proposal {proposal} was rejected by {when}: {taken.reason}"
                raise codes.PROPOSAL_REJECTED.error(message, "Ask the agent again if it is still needed.")
            raise codes.PERMIT_USED.error(f"Proposal {proposal} has used its permit, from {when}.", see)

    def examine(self, proposal_id: str) -> Examined:
        self.refuse_decided(proposal_id)
        proposal = self.records.proposal(proposal_id)
        refuse_outdated(self.journal, proposal)
        subject = Subject.of(self.journal, proposal, proposal.environment)
        subject.refuse_misfit()
        subject.refuse_if_stopped()
        return Examined(proposal, subject, subject.read())

    def _refuse_unseated(self, signer: SeatSignature, subject: Subject) -> None:
        seat = subject.tool.terms.seat
        _refuse(seat_objections(signer, seat, self.journal.ledger.seats.get(seat, ())))

    def permit(self, examined: Examined, reason: str, lasts: timedelta, sign: OrderSigner) -> SignedPermit:
        _refuse(drift(examined.proposal, examined.reading.stamp))
        permit = permit_for(examined.proposal, examined.subject.masked(reason), now() + lasts)
        signed = SignedPermit(permit=permit, signed=sign(permit.payload, PERMIT_NAMESPACE))
        self._refuse_unseated(signed.signed, examined.subject)
        self.records.add_permit(signed)
        return signed

    def _valid_permit(self, examined: Examined, seats: Tree) -> SignedPermit:
        """A stored permit is not believed on who signed it, or with which seats: that is looked up."""
        proposal, objections = examined.proposal, list[Finding]()
        for key in self.records.permit_keys(proposal.id):
            try:
                stored = self.records.permit(key)
                signer = verify_order(stored.permit.payload, PERMIT_NAMESPACE, stored.signed.signature, seats)
                self._refuse_unseated(signer, examined.subject)
                _refuse(permit_objections(stored.permit, proposal, now()))
                return SignedPermit(permit=stored.permit, signed=signer)
            except KeelError as error:
                objections += error.findings
        _refuse(dict.fromkeys(objections))
        raise codes.PERMIT_MISSING.error(
            f"Proposal {proposal.id} has no permit.",
            f"The {examined.subject.tool.terms.seat} seat signs one: keel approve {proposal.id} -m TEXT",
        )

    def _decide(self, proposal: str, taken: SignedPermit | Rejection) -> None:
        sequence = self.journal.last.envelope.sequence if self.journal.last else 0
        if not self.records.decide(proposal, Decision(at=now(), sequence=sequence, taken=taken)):
            self.refuse_decided(proposal)
            raise codes.PERMIT_USED.error("Another decision came first.", f"See: keel approve {proposal}")

    def consume(self, examined: Examined) -> SignedPermit:
        proposal, subject, journal = examined.proposal, examined.subject, self.journal
        # Signing waits for a person, and meanwhile there may have been a release or a stop.
        journal.last = journal.chain.newest(journal.last)
        refuse_outdated(journal, proposal)
        subject.refuse_if_stopped()
        # On AWS this refuses a profile of too low a tier, while the permit is still unspent.
        subject.runtime.find(subject.live.version)
        signed = self._valid_permit(examined, self.repository.tree(str(journal.ledger.shipped_commit)))
        _refuse(drift(proposal, examined.reading.stamp))
        self._decide(proposal.id, signed)
        return signed

    def run(self, examined: Examined) -> tuple[Receipt, Reading | None]:
        signed = self.consume(examined)
        outcome, detail = _write(examined.subject)
        after, unread = self.read_back(signed)
        if outcome is None and after and after.unmet:
            outcome = Outcome.MISMATCH
        elif outcome is None:
            # After an error the state may be right by another's doing, or the write only half made.
            outcome = Outcome.VERIFIED if after and not detail else Outcome.UNKNOWN
        said = examined.subject.masked(" ".join(filter(None, [detail, unread])))
        return self._receipt(signed, outcome, after, said), after

    def read_back(self, signed: SignedPermit) -> tuple[Reading | None, str | None]:
        """The state now, or why it is not known."""
        try:
            return Subject.of(self.journal, signed.permit, signed.permit.environment).read(), None
        except Exception as error:
            return None, _cause(error)

    def _receipt(self, signed: SignedPermit, outcome: Outcome, after: Reading | None, detail: str) -> Receipt:
        receipt = Receipt(
            permit=signed.permit,
            signed=signed.signed,
            outcome=outcome,
            after=after.stamp if after else None,
            unmet=tuple(after.unmet) if after else (),
            detail=detail or None,
        )
        try:
            self._record(signed.permit.proposal, receipt)
        except Exception as error:
            message = f"The permit is spent and the outcome was {outcome}, but its receipt may be lost."
            fix = f"Do not repeat the write. See where it stands: keel approve {signed.permit.proposal}"
            raise KeelError(codes.WRITE_UNKNOWN.finding(message, fix), *explain(error)) from error
        return receipt

    def _record(self, proposal: str, event: Receipt | Rejection) -> None:
        self.records.end(proposal, self.journal.record(event).envelope.sequence)
        self.journal.settle(required=())

    def ending(self, proposal: str, decision: Decision) -> Receipt | Rejection | None:
        """What the chain holds of a decision. A crash can come between that and the note of its place."""
        noted, last = self.records.ending(proposal), self.journal.chain.newest(self.journal.last)
        since = range(decision.sequence + 1, last.envelope.sequence + 1 if last else 0)
        for sequence in [noted.sequence] if noted else since:
            event = self.journal.event(sequence)
            if isinstance(event, Receipt) and event.permit.proposal == proposal:
                return event
            if isinstance(event, Rejection) and event.proposal == proposal:
                return event
        return None

    def _signed_rejection(self, proposal: str, reason: str, sign: OrderSigner) -> Rejection:
        order = canonical({"agent": self.journal.agent, "proposal": proposal, "reason": reason})
        return Rejection(proposal=proposal, reason=reason, signed=sign(order, REJECTION_NAMESPACE))

    def reject(self, proposal: str, reason: str, sign: OrderSigner) -> Rejection:
        """Any seat may. It needs no readable proposal, and takes up a rejection that was cut short."""
        if not self.records.exists(proposal):
            raise self.records.absent(proposal)
        decision = self.records.decision(proposal)
        if decision and isinstance(decision.taken, Rejection):
            if self.ending(proposal, decision) is None:
                self._record(proposal, decision.taken)
            return decision.taken
        self.refuse_decided(proposal)
        rejection = self._signed_rejection(proposal, reason, sign)
        self._decide(proposal, rejection)
        self._record(proposal, rejection)
        return rejection

    def close_unknown(self, proposal: str, reason: str, sign: OrderSigner) -> Receipt:
        """Gives a crashed write its receipt, once a person has looked. It runs nothing."""
        decision = self.records.decision(proposal)
        if not (decision and isinstance(decision.taken, SignedPermit)) or self.ending(proposal, decision):
            message = f"Proposal {proposal} is not waiting for a receipt."
            raise USAGE.error(message, f"See where it stands: keel approve {proposal}")
        closing = self._signed_rejection(proposal, reason, sign)
        after, unread = self.read_back(decision.taken)
        detail = " ".join(filter(None, [f"Closed by {closing.signed.login}: {reason}", unread]))
        return self._receipt(decision.taken, Outcome.UNKNOWN, after, detail)


def _write(subject: Subject) -> tuple[Outcome | None, str | None]:
    """No outcome yet if the tool's write ran to its end or raised: then the read-back decides."""
    try:
        subject.refuse_if_stopped()
    except Exception as error:
        return Outcome.NOT_RUN, _cause(error)
    try:
        result = subject.write()
    except Exception as error:
        return Outcome.UNKNOWN, _cause(error)
    if not result.began:
        return Outcome.NOT_RUN, result.error or "The state changed just before the write."
    return None, result.error
