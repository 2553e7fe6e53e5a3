"""An agent's chain of envelopes. Taking the next number is a conditional write, which orders all racers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from keel_actions.bundle.codes import SIGNATURE_INVALID
from keel_actions.bundle.signatures import Signer, Statement, Verifier
from keel_actions.core.digests import digest_of
from keel_actions.core.findings import KeelError
from keel_actions.core.storage import Store
from keel_actions.evidence.codes import EVIDENCE_ALTERED, EVIDENCE_MISSING
from keel_actions.evidence.envelope import (
    Envelope,
    TrialEnvelope,
    chain_key,
    chain_prefix,
    envelope_in,
    seal,
    sequence_at,
    trials_prefix,
)
from keel_actions.evidence.events import Event
from keel_actions.evidence.ledger import Ledger
from keel_actions.evidence.registry import ChainHead

RESTORE = "Treat it as an incident, and restore the evidence from a copy."


@dataclass(frozen=True)
class Link:
    envelope: Envelope
    digest: str

    @property
    def head(self) -> ChainHead:
        return ChainHead(sequence=self.envelope.sequence, digest=self.digest)


def ledger_of(link: Link | None) -> Ledger:
    return link.envelope.ledger if link else Ledger()


def _opened(verify: Callable[[bytes], Statement], signed: bytes, place: str) -> Statement:
    try:
        return verify(signed)
    except KeelError as error:
        if error.findings[0].code != SIGNATURE_INVALID.name:
            raise
        raise EVIDENCE_ALTERED.error(str(error), RESTORE, path=place) from error


@dataclass(frozen=True)
class Chain:
    agent: str
    store: Store
    verifier: Verifier

    def place(self, sequence: int) -> str:
        return self.store.locate(chain_key(self.agent, sequence))

    def find(self, sequence: int) -> Link | None:
        signed = self.store.get(chain_key(self.agent, sequence))
        if signed is None:
            return None
        place = self.place(sequence)
        envelope = envelope_in(_opened(self.verifier.verify_record, signed, place), Envelope, place)
        if (envelope.agent, envelope.sequence) != (self.agent, sequence):
            message = f"This was signed as envelope {envelope.sequence} of {envelope.agent}."
            raise EVIDENCE_ALTERED.error(message, RESTORE, path=place)
        return Link(envelope, digest_of(signed))

    def trial(self, key: str) -> TrialEnvelope:
        """A pull request's envelope, which lies beside the chain."""
        place = self.store.locate(key)
        statement = _opened(self.verifier.verify_trial, self.store.get(key) or b"", place)
        trial = envelope_in(statement, TrialEnvelope, place)
        if not key.startswith(trials_prefix(trial.agent, trial.tree)):
            raise EVIDENCE_ALTERED.error("This was signed for another agent or tree.", RESTORE, path=place)
        return trial

    def read(self, sequence: int) -> Link:
        if link := self.find(sequence):
            return link
        raise EVIDENCE_MISSING.error(f"Envelope {sequence} is gone.", RESTORE, path=self.place(sequence))

    def anchored(self, known: ChainHead) -> Link:
        link = self.read(known.sequence)
        if link.digest != known.digest:
            message = f"Envelope {known.sequence} is not the one that the registry names."
            raise EVIDENCE_ALTERED.error(message, RESTORE, path=self.place(known.sequence))
        return link

    def next_link(self, link: Link | None) -> Link | None:
        following = self.find(link.envelope.sequence + 1 if link else 1)
        if following:
            self.refuse_break(link, following)
        return following

    def refuse_break(self, link: Link | None, following: Link) -> None:
        if following.envelope.previous != (link.digest if link else None):
            sequence = following.envelope.sequence
            message = f"Envelope {sequence} does not follow the one that stands before it."
            raise EVIDENCE_ALTERED.error(message, RESTORE, path=self.place(sequence))

    def search(self) -> Link | None:
        """The newest link, when nothing says where it is."""
        prefix = chain_prefix(self.agent)
        for folder in reversed([*self.store.folders(prefix)]):
            sequences = (sequence_at(self.agent, key) for key in self.store.keys(f"{prefix}{folder}/"))
            if newest := max(filter(None, sequences), default=None):
                return self.read(newest)
        return None

    def newest(self, known: Link | None) -> Link | None:
        """Reads on from a known link, so the cost does not grow with the chain."""
        while following := self.next_link(known):
            known = following
        return known

    def append(
        self, last: Link | None, event: Event, origin: Mapping[str, str], signer: Signer
    ) -> Link | None:
        """None if another writer followed `last` first."""
        sequence = last.envelope.sequence + 1 if last else 1
        envelope = Envelope(
            agent=self.agent,
            at=datetime.now(UTC),
            origin=dict(origin),
            sequence=sequence,
            previous=last.digest if last else None,
            event=event,
            ledger=ledger_of(last).after(event, sequence),
        )
        signed = seal(envelope, signer)
        # An envelope that will not verify would end the chain, and can never be removed.
        self.verifier.verify_record(signed)
        key = chain_key(self.agent, sequence)
        # A write whose reply was lost looks taken when it is retried.
        if self.store.put_once(key, signed) or self.store.get(key) == signed:
            return Link(envelope, digest_of(signed))
        return None
