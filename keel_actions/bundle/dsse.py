"""Statements in bare DSSE envelopes, signed with a key: a file's, or one in KMS."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import Key, Signer, SSlibKey

from keel_actions.bundle.codes import SIGNATURE_INVALID
from keel_actions.bundle.signatures import PAYLOAD_TYPE, Statement
from keel_actions.core.digests import canonical


@dataclass(frozen=True)
class DsseSigner:
    signer: Signer

    def sign(self, statement: Statement) -> bytes:
        envelope = Envelope(statement.model_dump_json().encode(), PAYLOAD_TYPE, {})
        envelope.sign(self.signer)
        return canonical(envelope.to_dict())


def open_dsse(signed: bytes, keys: Sequence[Key]) -> Statement:
    """The statement, if one of the keys signed it."""
    try:
        envelope = Envelope.from_dict(json.loads(signed))
        envelope.verify(list(keys), 1)
        if envelope.payload_type != PAYLOAD_TYPE:
            raise ValueError(f"its payload is not {PAYLOAD_TYPE}")
        return Statement.model_validate_json(envelope.payload)
    except Exception as error:
        raise SIGNATURE_INVALID.error(
            f"The signature is not a valid one from a trusted key ({type(error).__name__}).",
            "Do not trust this file: it was changed, or someone else signed it.",
        ) from error


@dataclass(frozen=True)
class KeyVerifier:
    """Trusts whatever its keys signed."""

    keys: Sequence[Key]

    @classmethod
    def from_pems(cls, pems: Sequence[bytes]) -> "KeyVerifier":
        return cls([SSlibKey.from_crypto(load_pem_public_key(pem)) for pem in pems])

    def verify_record(self, signed: bytes) -> Statement:
        return open_dsse(signed, self.keys)

    verify_trial = verify_record

    def verify_build(self, signed: bytes, commit: str) -> Statement:
        return open_dsse(signed, self.keys)
