"""The one door to the AWS stand-ins: it learns who calls, logs the call, and hands it to its service."""

import base64
import copy
import re
import secrets
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from moto.backends import get_backend
from moto.moto_server.werkzeug_app import create_backend_app
from moto.s3 import models as moto_s3
from werkzeug.test import EnvironBuilder, run_wsgi_app

from tests.rig import wire
from tests.rig.server import Response
from tests.rig.wire import AwsError

MOTO_SERVICES = ("s3", "dynamodb", "kms", "secretsmanager")
_CREDENTIAL = re.compile(r"Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")
_moto_app = cache(create_backend_app)
# To list versions moto copies every object's bytes, bundles too. Its calls here take turns, so it need not.
moto_s3.copy = SimpleNamespace(copy=copy.copy, deepcopy=list)


@dataclass
class Call:
    # The caller's role ARN. None for a call that carries no AWS credentials.
    role: str | None
    # botocore's name for the service, and the API's own names for the operation and its parameters.
    service: str
    operation: str
    params: dict = field(default_factory=dict)
    region: str | None = None
    # Of the web identity token, in AssumeRoleWithWebIdentity.
    claims: dict | None = None
    # When the caller's credentials were issued.
    issued: datetime | None = None

    @property
    def account(self):
        return self.role and self.role.split(":")[4]


@dataclass
class Grant:
    role: str
    issued: datetime
    expires: datetime
    # The test's own set-up, which is neither logged nor checked.
    backstage: bool


class Aws:
    def __init__(self, through):
        # through(call, work) runs the work between the rig's hooks.
        self._through = through
        self._grants = {}
        self._handlers = {}
        # moto's conditional writes are not atomic between threads.
        self._moto_lock = threading.Lock()
        self.calls = []
        # Each is fn(call), and raises AwsError to refuse it.
        self.guards = []
        self.claims_of = None
        self.handle("kms", "Sign", _sign_digest)
        for service in MOTO_SERVICES:
            for account in list(get_backend(service).values()):
                account.reset()

    def handle(self, service, operation, handler):
        self._handlers[service, operation] = handler

    def grant(self, role, seconds=86_400, *, backstage=False):
        """Credentials for the role, as STS words them."""
        key, now = f"ASIA{secrets.token_hex(8).upper()}", datetime.now(UTC)
        self._grants[key] = Grant(role, now, now + timedelta(seconds=seconds), backstage)
        return {
            "AccessKeyId": key,
            "SecretAccessKey": "stand-in",
            "SessionToken": "stand-in",
            "Expiration": self._grants[key].expires,
        }

    def respond(self, request):
        signed = _CREDENTIAL.search(request.headers.get("Authorization", ""))
        operation = None
        try:
            operation, params = wire.decode(request, signed["service"] if signed else "sts")
            call = Call(None, operation.service_model.service_name, operation.name, params)
            if signed:
                grant = self._authenticate(signed["key"])
                call.role, call.issued, call.region = grant.role, grant.issued, signed["region"]
                if grant.backstage:
                    return self._serve(operation, call, request)
            else:
                call.claims = self.claims_of(params.pop("WebIdentityToken", ""))
                params["WebIdentityToken"] = "(verified)"
            self.calls.append(call)
            for guard in self.guards:
                guard(call)
            return self._through(call, lambda: self._serve(operation, call, request))
        except AwsError as error:
            return wire.encode_error(operation, error)

    def _authenticate(self, key):
        if key not in self._grants:
            raise AwsError("InvalidClientTokenId", "The security token is invalid.", 403)
        if self._grants[key].expires < datetime.now(UTC):
            raise AwsError("ExpiredToken", "The security token has expired.", 403)
        return self._grants[key]

    def _serve(self, operation, call, request):
        if handler := self._handlers.get((call.service, call.operation)):
            if wrong := wire.complaints(operation.input_shape, call.params):
                raise AwsError("ValidationException", wrong)
            return wire.encode(operation, handler(call))
        if call.service in MOTO_SERVICES:
            return self._moto(call, request)
        raise NotImplementedError(f"The rig has no {call.service} {call.operation}.")

    def _moto(self, call, request):
        """A key or table that is named by its ARN lives in that ARN's account."""
        named = call.params.get("KeyId") or call.params.get("TableName") or ""
        owner = named.split(":")[4] if named.startswith("arn:") else call.account
        environ = EnvironBuilder(
            path=request.path,
            query_string=urlsplit(request.target).query,
            method=request.method,
            headers=[*request.headers.items(), ("x-moto-account-id", owner)],
            data=request.body,
        ).get_environ()
        with self._moto_lock:
            body, status, headers = run_wsgi_app(_moto_app(call.service), environ, buffered=True)
        return Response(int(status.split()[0]), b"".join(body), dict(headers))


def _sign_digest(call):
    """moto ignores MessageType, and would hash a digest again."""
    arn, message = call.params["KeyId"], base64.b64decode(call.params["Message"])
    keys = get_backend("kms")[arn.split(":")[4]][arn.split(":")[3]]
    key = keys.describe_key(keys.any_id_to_key_id(arn))
    hashing = (
        utils.Prehashed(hashes.SHA256()) if call.params.get("MessageType") == "DIGEST" else hashes.SHA256()
    )
    signature = key.private_key.private_key.sign(message, ec.ECDSA(hashing))
    return {"KeyId": arn, "Signature": signature, "SigningAlgorithm": call.params["SigningAlgorithm"]}
