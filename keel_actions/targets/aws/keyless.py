"""Signing and verifying with Sigstore, as the workflow run itself."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from cryptography import x509
from cryptography.hazmat import asn1
from sigstore import dsse
from sigstore.models import Bundle, ClientTrustConfig
from sigstore.oidc import IdentityToken
from sigstore.sign import SigningContext
from sigstore.verify import Verifier
from sigstore.verify.policy import OIDCIssuerV2

from keel_actions.bundle.signatures import PAYLOAD_TYPE, Statement
from keel_actions.core.findings import KeelError
from keel_actions.core.text import shortened
from keel_actions.policy.signing import SigningPolicy
from keel_actions.targets.aws.codes import SIGSTORE_FAILED
from keel_actions.targets.aws.errors import RUN_AGAIN

_ISSUER = "https://token.actions.githubusercontent.com"
_FULCIO_ARC = "1.3.6.1.4.1.57264.1"
# The token's claims, by the last arc of the certificate extension that Fulcio copies each to.
_CLAIMS = {
    9: "job_workflow_ref",
    11: "runner_environment",
    13: "sha",
    14: "ref",
    15: "repository_id",
    20: "event_name",
}


@contextmanager
def _calling_sigstore(doing: str) -> Iterator[None]:
    try:
        yield
    except KeelError:
        raise
    # Its clients raise their own errors, those of requests, and plain ones.
    except Exception as error:
        cause = shortened(f"{type(error).__name__} {error}".strip(), 600)
        raise SIGSTORE_FAILED.error(f"Could not {doing}: {cause}", RUN_AGAIN) from error


def _trust_config(policy: SigningPolicy, *, offline: bool = False) -> ClientTrustConfig:
    with _calling_sigstore("read Sigstore's trust root"):
        if policy.trust_config:
            return ClientTrustConfig.from_json(json.dumps(policy.trust_config))
        return ClientTrustConfig.production(offline=offline)


@dataclass(frozen=True)
class KeylessSigner:
    policy: SigningPolicy
    token_for: Callable[[str], str]

    @cached_property
    def _context(self) -> SigningContext:
        return SigningContext.from_trust_config(_trust_config(self.policy))

    def sign(self, statement: Statement) -> bytes:
        # A new certificate each time, since one lasts ten minutes.
        with (
            _calling_sigstore("sign with Sigstore"),
            self._context.signer(IdentityToken(self.token_for("sigstore"))) as signer,
        ):
            return signer.sign_dsse(dsse.Statement(statement.model_dump_json().encode())).to_json().encode()


class KeylessOpener:
    def __init__(self, policy: SigningPolicy, *, offline: bool) -> None:
        with _calling_sigstore("read Sigstore's trust root"):
            self._verifier = Verifier(trusted_root=_trust_config(policy, offline=offline).trusted_root)

    def open(self, signed: bytes) -> tuple[Statement, Mapping[str, str]]:
        """The statement, and the claims that GitHub made of the run that signed it. May raise anything."""
        bundle = Bundle.from_json(signed)
        payload_type, payload = self._verifier.verify_dsse(bundle, OIDCIssuerV2(_ISSUER))
        if payload_type != PAYLOAD_TYPE:
            raise ValueError(f"its payload is not {PAYLOAD_TYPE}")
        claims = {name: _extension(bundle.signing_certificate, arc) for arc, name in _CLAIMS.items()}
        claims["job_workflow_ref"] = claims["job_workflow_ref"].removeprefix("https://github.com/")
        return Statement.model_validate_json(payload), claims


def _extension(certificate: x509.Certificate, arc: int) -> str:
    found = certificate.extensions.get_extension_for_oid(x509.ObjectIdentifier(f"{_FULCIO_ARC}.{arc}"))
    return asn1.decode_der(str, found.value.public_bytes())
