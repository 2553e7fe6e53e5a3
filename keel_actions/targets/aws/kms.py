"""Signing with a KMS key, for private repositories and for operators."""

import hashlib
from typing import Any

from cryptography.hazmat.primitives.serialization import load_der_public_key
from securesystemslib.signer import AWSSigner, Signature, SSlibKey

from keel_actions.bundle.dsse import DsseSigner
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.names import SIGNING_ALGORITHM


def public_key(kms: Any, key: str) -> SSlibKey:
    with calling_aws(f"read the public half of {key}"):
        return SSlibKey.from_crypto(load_der_public_key(kms.get_public_key(KeyId=key)["PublicKey"]))


class _RoleSigner(AWSSigner):
    """securesystemslib's own makes a client from the default credentials, and logs its failures."""

    def __init__(self, kms: Any, key: str) -> None:
        self.client, self.aws_key_id, self._public_key = kms, key, public_key(kms, key)

    def sign(self, payload: bytes) -> Signature:
        with calling_aws(f"sign with {self.aws_key_id}"):
            # A digest, since KMS takes no message over 4 KB.
            reply = self.client.sign(
                KeyId=self.aws_key_id,
                Message=hashlib.sha256(payload).digest(),
                MessageType="DIGEST",
                SigningAlgorithm=SIGNING_ALGORITHM,
            )
        return Signature(self.public_key.keyid, reply["Signature"].hex())


def kms_signer(kms: Any, key: str) -> DsseSigner:
    return DsseSigner(_RoleSigner(kms, key))
