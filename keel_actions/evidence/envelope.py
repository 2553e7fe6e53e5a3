"""Envelopes: one in-toto statement for each verdict or operation, and where the store keeps them."""

from datetime import datetime
from typing import Literal, TypeVar

from pydantic import ValidationError

from keel_actions.bundle.signatures import Signer, Statement, Subject
from keel_actions.core.digests import digest_of
from keel_actions.core.model import Model
from keel_actions.evidence.codes import EVIDENCE_ALTERED, EVIDENCE_UNREADABLE
from keel_actions.evidence.events import Event, Judged
from keel_actions.evidence.ledger import Ledger


class _Stamped(Model):
    format: Literal[1] = 1
    agent: str
    at: datetime
    origin: dict[str, str]


class Envelope(_Stamped):
    """A link of the chain. `previous` is the digest of the stored bytes of the link before."""

    sequence: int
    previous: str | None
    event: Event
    ledger: Ledger


class TrialEnvelope(_Stamped):
    """The eval of a pull request. It stands outside the chain, and never enters history."""

    tree: str
    backend: str
    judged: Judged


E = TypeVar("E", Envelope, TrialEnvelope)
_PREDICATE_TYPES = {Envelope: "urn:keel:envelope", TrialEnvelope: "urn:keel:trial"}


def seal(envelope: E, signer: Signer) -> bytes:
    subject = Subject(name=envelope.agent, digest={"sha256": digest_of(envelope.agent.encode())})
    predicate = envelope.model_dump(mode="json")
    return signer.sign(
        Statement(subject=(subject,), predicate_type=_PREDICATE_TYPES[type(envelope)], predicate=predicate)
    )


def envelope_in(statement: Statement, kind: type[E], place: str) -> E:
    if statement.predicate_type != _PREDICATE_TYPES[kind]:
        raise EVIDENCE_ALTERED.error(
            "This is another kind of statement.", "Treat it as an incident.", path=place
        )
    try:
        return kind.model_validate(statement.predicate)
    except ValidationError as error:
        raise EVIDENCE_UNREADABLE.error(
            f"This Keel cannot read the envelope (format {statement.predicate.get('format')}).",
            "A newer Keel wrote it: upgrade.",
            path=place,
        ) from error


def chain_prefix(agent: str) -> str:
    return f"{agent}/release/chain/"


def chain_key(agent: str, sequence: int) -> str:
    """A hundred to a folder, so that two short listings find the newest."""
    return f"{chain_prefix(agent)}{sequence // 100:06}/{sequence:08}.json"


def sequence_at(agent: str, key: str) -> int | None:
    """None for a key that no envelope would have."""
    number = key.removesuffix(".json")[-8:]
    return int(number) if number.isdecimal() and key == chain_key(agent, int(number)) else None


def bundle_key(agent: str, digest: str) -> str:
    return f"{agent}/release/bundles/{digest}.zip"


def signature_key(agent: str, digest: str) -> str:
    return f"{agent}/release/bundles/{digest}.sig.json"


def trials_prefix(agent: str, tree: str | None = None) -> str:
    return f"{agent}/pr/envelopes/{tree}/" if tree else f"{agent}/pr/envelopes/"
