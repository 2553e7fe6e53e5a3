"""Sigstore on loopback: Fulcio, a Rekor v2 log and a timestamp authority, with a trust root of their own."""

import base64
import hashlib
import json

import jwt
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding

from keel_actions.core.digests import canonical
from tests.rig.certificates import Fulcio, TimestampAuthority, key_id, public_der
from tests.rig.identity import claims_of
from tests.rig.server import Response

_TIMESTAMP_PATH = "/api/v1/timestamp"
_ALWAYS = {"start": "2020-01-01T00:00:00Z"}
_LOG_NAME = "127.0.0.1"


def _text(data):
    return base64.b64encode(data).decode()


class Sigstore:
    def __init__(self, url):
        self._url = url
        self._fulcio, self._clock = Fulcio(), TimestampAuthority()
        self._log_key = ed25519.Ed25519PrivateKey.generate()
        # A signed note's key id: its name, a newline, the signature type and the key.
        raw_key = self._log_key.public_key().public_bytes_raw()
        self._log_id = hashlib.sha256(f"{_LOG_NAME}\n\x01".encode() + raw_key).digest()
        # The repositories whose names the public log now shows.
        self.published = set()
        self.routes = {
            "/api/v2/signingCert": self._certificate,
            "/api/v2/log/entries": self._log_entry,
            _TIMESTAMP_PATH: lambda request: Response(200, self._clock.stamp(request.body)),
        }

    def _certificate(self, request):
        try:
            claims = claims_of(request.bearer, "sigstore")
        except jwt.PyJWTError as error:
            return Response.json({"message": str(error)}, 401)
        wish = x509.load_pem_x509_csr(base64.b64decode(json.loads(request.body)["certificateSigningRequest"]))
        self.published.add(claims["repository"])
        chain = [self._fulcio.certify(wish.public_key(), claims), self._fulcio.authority.certificate]
        pems = [certificate.public_bytes(Encoding.PEM).decode() for certificate in chain]
        return Response.json({"signedCertificateEmbeddedSct": {"chain": {"certificates": pems}}})

    def _log_entry(self, request):
        """Each entry is proved in a tree that holds nothing else."""
        wish = json.loads(request.body)["hashedRekordRequestV002"]
        record = {"data": {"algorithm": "SHA2_256", "digest": wish["digest"]}, "signature": wish["signature"]}
        body = canonical(
            {"apiVersion": "0.0.2", "kind": "hashedrekord", "spec": {"hashedRekordV002": record}}
        )
        root = _text(hashlib.sha256(b"\x00" + body).digest())
        note = f"{_LOG_NAME}\n1\n{root}\n"
        seal = _text(self._log_id[:4] + self._log_key.sign(note.encode()))
        proof = {
            "logIndex": "0",
            "treeSize": "1",
            "rootHash": root,
            "hashes": [],
            "checkpoint": {"envelope": f"{note}\n\N{EM DASH} {_LOG_NAME} {seal}\n"},
        }
        entry = {
            "logIndex": "0",
            "logId": {"keyId": _text(self._log_id)},
            "kindVersion": {"kind": "hashedrekord", "version": "0.0.2"},
            "canonicalizedBody": _text(body),
            "inclusionProof": proof,
        }
        return Response.json(entry, 201)

    def _log(self, key, details, identifier):
        return {
            "baseUrl": self._url,
            "hashAlgorithm": "SHA2_256",
            "publicKey": {"rawBytes": _text(public_der(key)), "keyDetails": details, "validFor": _ALWAYS},
            "logId": {"keyId": _text(identifier)},
        }

    def _authority(self, chain):
        certificates = [{"rawBytes": _text(each.public_bytes(Encoding.DER))} for each in chain]
        return {
            "subject": {"organization": "Rig", "commonName": "Rig"},
            "uri": self._url,
            "certChain": {"certificates": certificates},
            "validFor": _ALWAYS,
        }

    def _service(self, path="", version=1):
        return [{"url": self._url + path, "majorApiVersion": version, "validFor": _ALWAYS, "operator": "rig"}]

    @property
    def trusted_root(self):
        certificate_log = self._fulcio.log_key
        return {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": [self._authority([self._fulcio.authority.certificate])],
            "ctlogs": [self._log(certificate_log, "PKIX_ECDSA_P256_SHA_256", key_id(certificate_log))],
            "tlogs": [self._log(self._log_key, "PKIX_ED25519", self._log_id)],
            "timestampAuthorities": [self._authority(self._clock.chain)],
        }

    @property
    def trust_config(self):
        return {
            "mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
            "trustedRoot": self.trusted_root,
            "signingConfig": {
                "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
                "caUrls": self._service(),
                "oidcUrls": self._service(),
                "rekorTlogUrls": self._service(version=2),
                "rekorTlogConfig": {"selector": "ANY"},
                "tsaUrls": self._service(_TIMESTAMP_PATH),
                "tsaConfig": {"selector": "ANY"},
            },
        }
