"""GitHub's OIDC issuer, and the part of STS that turns its tokens, or a person's keys, into roles."""

import secrets
import time
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.rig.server import Response
from tests.rig.wire import AwsError

# Only a name in tokens and certificates: nothing contacts it.
ISSUER = "https://token.actions.githubusercontent.com"
TOKEN_PATH = "/_oidc/token"


@cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def claims_of(token, audience):
    return jwt.decode(token, _key().public_key(), ["RS256"], audience=audience, issuer=ISSUER)


class Issuer:
    def __init__(self, url):
        self._url = url
        self.jobs = {}

    def job(self, claims):
        """The variables by which a job with `id-token: write` gets tokens with these claims."""
        secret = secrets.token_hex(16)
        self.jobs[secret] = claims
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self._url}{TOKEN_PATH}?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": secret,
        }

    def respond(self, request):
        if request.bearer not in self.jobs:
            return Response.json({"message": "Bad credentials"}, 401)
        now = int(time.time())
        claims = {
            **self.jobs[request.bearer],
            "iss": ISSUER,
            "aud": request.query["audience"],
            "iat": now,
            "nbf": now - 5,
            "exp": now + 300,
        }
        return Response.json({"value": jwt.encode(claims, _key(), "RS256")})


class Sts:
    """Checks tokens, and that a role exists. Trust policies are for the rig's authorizer."""

    def __init__(self, aws):
        self._aws = aws
        self.roles = set()
        self.lifetime = 3600
        aws.claims_of = self._claims_of
        aws.handle("sts", "AssumeRole", self._assume)
        aws.handle("sts", "AssumeRoleWithWebIdentity", self._assume)
        aws.handle("sts", "GetCallerIdentity", self._who)

    def _claims_of(self, token):
        try:
            return claims_of(token, "sts.amazonaws.com")
        except jwt.PyJWTError as error:
            raise AwsError("InvalidIdentityToken", str(error)) from error

    def _assume(self, call):
        role = call.params["RoleArn"]
        if role not in self.roles:
            raise AwsError("AccessDenied", f"Not authorized to perform sts:{call.operation}", 403)
        return {"Credentials": self._aws.grant(role, self.lifetime)}

    def _who(self, call):
        return {"Account": call.account, "Arn": call.role, "UserId": "AROASTANDIN"}
