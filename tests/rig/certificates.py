"""Certificate authorities for the Sigstore stand-in: Fulcio with its CT log, and a timestamp authority."""

import hashlib
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, ExtensionOID

from keel_actions.core.programs import run_program

_GITHUB = "https://github.com/"
_FULCIO_ARC = "1.3.6.1.4.1.57264.1"
_YEAR = timedelta(days=365)


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def signature(key, data):
    return key.sign(data, ec.ECDSA(hashes.SHA256()))


def public_der(key):
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def key_id(key):
    return hashlib.sha256(public_der(key)).digest()


def _sized(data, width=2):
    """A TLS vector: its length, then its bytes."""
    return len(data).to_bytes(width) + data


def _draft(subject, public_key, issuer, issuer_key, lifetime, *, authority=False):
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=not authority,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(
            issuer_name=issuer,
            subject_name=subject,
            public_key=public_key,
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(minutes=1),
            not_valid_after=now + lifetime,
        )
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False
        )
    )


@dataclass
class Authority:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @classmethod
    def root(cls, title):
        key, name = new_key(), x509.Name.from_rfc4514_string(f"CN={title}")
        draft = _draft(name, key.public_key(), name, key, _YEAR, authority=True)
        draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        return cls(key, draft.sign(key, hashes.SHA256()))

    def draft(self, subject, public_key, lifetime):
        return _draft(subject, public_key, self.certificate.subject, self.key, lifetime)

    def issue(self, draft):
        return draft.sign(self.key, hashes.SHA256())


def _claim_extensions(claims):
    """Fulcio's extensions by the last arc of their OID. The first is a bare string; the rest are DER."""
    repository = _GITHUB + claims["repository"]
    texts = {
        8: claims["iss"],
        9: _GITHUB + claims["job_workflow_ref"],
        11: claims["runner_environment"],
        12: repository,
        13: claims["sha"],
        14: claims["ref"],
        15: claims["repository_id"],
        17: claims["repository_owner_id"],
        20: claims["event_name"],
        21: f"{repository}/actions/runs/{claims['run_id']}/attempts/{claims['run_attempt']}",
        22: claims["repository_visibility"],
    }
    bare = {1: "iss", 2: "event_name", 3: "sha", 5: "repository", 6: "ref"}
    values = {arc: claims[name].encode() for arc, name in bare.items()}
    values |= {arc: asn1.encode_der(text) for arc, text in texts.items()}
    return [
        x509.UnrecognizedExtension(x509.ObjectIdentifier(f"{_FULCIO_ARC}.{arc}"), value)
        for arc, value in values.items()
    ]


class Fulcio:
    def __init__(self):
        self.authority = Authority.root("Rig Fulcio")
        self.log_key = new_key()

    def certify(self, public_key, claims):
        workflow = x509.UniformResourceIdentifier(_GITHUB + claims["job_workflow_ref"])
        draft = self.authority.draft(x509.Name([]), public_key, timedelta(minutes=10))
        draft = draft.add_extension(x509.SubjectAlternativeName([workflow]), critical=True)
        for extension in (
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]),
            *_claim_extensions(claims),
        ):
            draft = draft.add_extension(extension, critical=False)
        proof = self._promise_to_log(self.authority.issue(draft).tbs_certificate_bytes)
        return self.authority.issue(draft.add_extension(proof, critical=False))

    def _promise_to_log(self, precertificate):
        """A signed certificate timestamp, as RFC 6962 section 3.2 lays it out."""
        version = signature_type = b"\x00"
        precertificate_entry, sha256_with_ecdsa, no_extensions = b"\x00\x01", b"\x04\x03", _sized(b"")
        moment = (time.time_ns() // 1_000_000).to_bytes(8)
        entry = precertificate_entry + key_id(self.authority.key) + _sized(precertificate, 3)
        signed = signature(self.log_key, version + signature_type + moment + entry + no_extensions)
        stamp = version + key_id(self.log_key) + moment + no_extensions + sha256_with_ecdsa + _sized(signed)
        return x509.UnrecognizedExtension(
            ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS, asn1.encode_der(_sized(_sized(stamp)))
        )


class TimestampAuthority:
    """RFC 3161, by way of `openssl ts`."""

    _SETTINGS = """
        [tsa]
        default_tsa = rig
        [rig]
        serial = serial
        signer_cert = signer.pem
        signer_key = signer.pem
        signer_digest = sha256
        digests = sha256
        ess_cert_id_alg = sha256
        default_policy = 1.2.3.4
    """

    def __init__(self):
        root, key = Authority.root("Rig timestamps"), new_key()
        draft = root.draft(x509.Name.from_rfc4514_string("CN=Rig clock"), key.public_key(), _YEAR)
        purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.TIME_STAMPING])
        self.chain = [root.issue(draft.add_extension(purpose, critical=True)), root.certificate]
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self._signer = self.chain[0].public_bytes(Encoding.PEM) + private

    def stamp(self, query):
        with tempfile.TemporaryDirectory() as scratch:
            for name, data in {
                "signer.pem": self._signer,
                "settings": self._SETTINGS.encode(),
                "query": query,
            }.items():
                Path(scratch, name).write_bytes(data)
            command = ["openssl", "ts", "-reply", "-config", "settings", "-queryfile", "query"]
            return run_program(command, cwd=Path(scratch)).stdout
