"""GitHub as an App meets it: sign-in, permissions, paging, ETags, rate limits and server errors."""

import base64
import json
import re
import secrets
import shutil
import subprocess
import threading
import time
from functools import cache
from itertools import count, cycle
from typing import NamedTuple
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from keel_actions.core.digests import digest_of
from tests.rig.github_operations import APP_ID, OPERATIONS, Asked, Refusal
from tests.rig.github_repository import Hosted
from tests.rig.github_spec import operations
from tests.rig.server import Response, Server
from tests.support.cli import ROOT

MANIFEST = json.loads((ROOT / "fleet/app-manifest.json").read_text())
TROUBLES = ("secondary limit", "server error", "primary limit", "lost reply", "too many requests")

_GIT = re.compile(r"/([^/]+/[^/]+)\.git/(info/refs|git-upload-pack|git-receive-pack)")
_LEVELS = [None, "read", "write"]


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem(key):
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


class Logged(NamedTuple):
    operation: str
    repository: str | None
    is_write: bool
    status: int


def _refusal(status, message, **headers):
    response = Response.json({"message": message}, status)
    response.headers |= {name.replace("_", "-"): value for name, value in headers.items()}
    return response


class AppGitHub(Server):
    """Every `trouble_every`th request meets one of TROUBLES. `troubles` has an operation's next ones."""

    def __init__(self, folder, *, page=2, trouble_every=4):
        super().__init__(self._answer)
        handler = self.RequestHandlerClass
        self.RequestHandlerClass = type("Handler", (handler,), {"do_PATCH": handler.do_GET})
        self.folder, self.page, self.trouble_every = folder, page, trouble_every
        self.repositories, self.signing_keys, self.tokens, self.troubles = {}, {}, {}, {}
        self.granted = dict(MANIFEST["default_permissions"])
        self.log, self.met, self.dispatches = [], set(), []
        self.hides_bypass_actors, self.self_hosted_runners = False, "all"
        self.ids, self._cycle, self._served = count(100), cycle(TROUBLES), {}
        self._lock = threading.RLock()

    def close(self):
        super().close()
        assert not self.crashes, self.crashes[0]

    @property
    def environ(self):
        return {"GITHUB_API_URL": self.url, "KEEL_APP_KEY": pem(app_key())}

    @property
    def writes(self):
        return [each.operation for each in self.log if each.is_write]

    def host(self, name, *, like=None):
        number = next(self.ids)
        hosted = self.repositories[name] = Hosted(number, name, self.folder / f"{number}.git")
        if like:
            shutil.copytree(like.folder, hosted.folder)
        else:
            subprocess.run(
                ["git", "init", "-q", "--bare", "--template=", "-b", "main", hosted.folder], check=True
            )
        return hosted

    def issue_token(self, permissions):
        token = secrets.token_hex(16)
        self.tokens[token] = {"metadata": "read", **permissions}
        return token

    def allows(self, held, permission, level):
        return _LEVELS.index(held.get(permission)) >= _LEVELS.index(level)

    def _trouble(self, name, repository):
        with self._lock:
            if self.troubles.get(name):
                return self.troubles[name].pop(0)
            # Counted by repository, so that the order of threads does not decide who meets trouble.
            served = self._served[repository] = self._served.get(repository, 0) + 1
            every = self.trouble_every and self.trouble_every * (3 if name.startswith("git") else 1)
            return next(self._cycle) if every and served % every == 0 else None

    def _answer(self, request):
        if git := _GIT.fullmatch(request.path):
            repository, name = git[1], request.query.get("service", git[2])
            is_write, work = git[2] == "git-receive-pack", lambda: self._git(request, repository, name)
        else:
            name, given = self._route(request)
            repository = "/".join(given[:2]) if request.path.startswith("/repos/") else None
            is_write = request.method != "GET" and not name.startswith("apps/")
            work = lambda: self._rest(request, name, repository, given)  # noqa: E731
        trouble = self._trouble(name, (repository, bool(git)))
        self.met.add(trouble)
        response = self._troubled(trouble, work)
        self.log.append(Logged(name, repository, is_write, response.status))
        return response

    def _troubled(self, trouble, work):
        match trouble:
            case None:
                return work()
            case "secondary limit":
                return _refusal(403, "You have exceeded a secondary rate limit.", Retry_After="0")
            case "too many requests":
                return _refusal(429, "You have exceeded a secondary rate limit.", Retry_After="0")
            case "primary limit" | "spent for an hour":
                reset = str(int(time.time()) + (3600 if "hour" in trouble else -2))
                message = "API rate limit exceeded for installation ID 1."
                return _refusal(403, message, X_RateLimit_Remaining="0", X_RateLimit_Reset=reset)
            case "lost reply":
                work()
        return _refusal(502, "Server Error")

    def _route(self, request):
        for name in OPERATIONS:
            operation = operations()[name]
            if operation.method == request.method and (
                found := re.fullmatch(operation.pattern, request.path)
            ):
                assert operation.described["x-github"]["enabledForGitHubApps"] or not OPERATIONS[name][0]
                return name, found.groups()
        raise AssertionError(f"The stand-in has no {request.method} {request.path}")

    def _git(self, request, repository, service):
        held = self.tokens.get(base64.b64decode(request.bearer).decode().removeprefix("x-access-token:"), {})
        if not self.allows(held, "contents", "write" if service == "git-receive-pack" else "read"):
            return Response(403, b"Write access to repository not granted.")
        hosted = self.repositories.get(repository)
        return hosted.serve(request, service) if hosted else Response(404, b"Repository not found.")

    def _held(self, request, needs):
        if needs is None:
            try:
                claims = jwt.decode(request.bearer, app_key().public_key(), ["RS256"])
            except jwt.PyJWTError as error:
                raise Refusal(401, "A JSON web token could not be decoded") from error
            if str(claims["iss"]) != str(APP_ID):
                raise Refusal(401, "Integration not found")
            return {}
        if request.bearer not in self.tokens:
            raise Refusal(401, "Bad credentials")
        if not self.allows(self.tokens[request.bearer], *needs.split()):
            raise Refusal(403, "Resource not accessible by integration")
        return self.tokens[request.bearer]

    def _rest(self, request, name, repository, given):
        operation, (needs, handler) = operations()[name], OPERATIONS[name]
        body = json.loads(request.body) if request.body else None
        operation.check_request(request.query, body)
        try:
            held = self._held(request, needs)
            if repository and repository not in self.repositories:
                raise Refusal(404, "Not Found")
            asked = Asked(self, self.repositories.get(repository), held, request.query, body)
            status, value = handler(asked, *given[2 if repository else 0 :])
        except Refusal as refusal:
            return _refusal(*refusal.args)
        value, links = self._paged(request, value) if request.method == "GET" else (value, {})
        value = operation.reply(status, value)
        response = Response(status) if value is None else Response.json(value, status)
        etag = f'W/"{digest_of(response.body)}"'
        if request.headers.get("If-None-Match") == etag:
            response = Response(304)
        response.headers |= {**links, "ETag": etag}
        return response

    def _paged(self, request, value):
        under = next((key for key in value if key != "total_count"), None) if "total_count" in value else None
        items = value[under] if under else value
        if not isinstance(items, list):
            return value, {}
        size, page = min(self.page, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        part, links = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            following = f"{self.url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
            links = {"Link": f'<{following}>; rel="next"'}
        return {**value, under: part} if under else part, links
