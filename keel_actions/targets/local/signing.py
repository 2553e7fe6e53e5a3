"""The local target's key: made on first use, and kept in the store."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from securesystemslib.signer import CryptoSigner

from keel_actions.bundle.dsse import DsseSigner, KeyVerifier
from keel_actions.bundle.signatures import Statement
from keel_actions.core.files import create_file
from keel_actions.evidence.codes import EVIDENCE_UNREADABLE

_PUBLIC = "signing.pub.pem"


@dataclass
class LocalKey:
    """Both the signer and the verifier. Verifying needs only the public half."""

    folder: Path

    def _unusable(self, path: Path) -> Exception:
        fix = "Restore it from a copy, or start again in another --store."
        return EVIDENCE_UNREADABLE.error("The store's key is missing or damaged.", fix, path=str(path))

    @cached_property
    def _signer(self) -> DsseSigner:
        private, public = self.folder / "signing.pem", self.folder / _PUBLIC
        if not public.exists():
            create_file(private, CryptoSigner.generate_ecdsa().private_bytes, mode=0o400)
        try:
            key = serialization.load_pem_private_key(private.read_bytes(), None)
        except (FileNotFoundError, ValueError) as error:
            raise self._unusable(private) from error
        if not public.exists():
            form = serialization.PublicFormat.SubjectPublicKeyInfo
            create_file(public, key.public_key().public_bytes(serialization.Encoding.PEM, form))
        return DsseSigner(CryptoSigner(key))

    @cached_property
    def _verifier(self) -> KeyVerifier:
        try:
            return KeyVerifier.from_pems([self.public_pem()])
        except (FileNotFoundError, ValueError) as error:
            raise self._unusable(self.folder / _PUBLIC) from error

    def public_pem(self) -> bytes:
        return (self.folder / _PUBLIC).read_bytes()

    def sign(self, statement: Statement) -> bytes:
        return self._signer.sign(statement)

    def verify_build(self, signed: bytes, commit: str) -> Statement:
        return self._verifier.verify_build(signed, commit)

    def verify_record(self, signed: bytes) -> Statement:
        return self._verifier.verify_record(signed)

    verify_trial = verify_record
