"""Makes a declared read for real, with the developer's access, which the agent itself never sees."""

import base64
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlsplit

import boto3
import requests
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import NoCredentialsError

from keel_actions.broker.reads.calls import HttpRequest, HttpResponse, Read
from keel_actions.broker.reads.secrets import placeholder
from keel_actions.core.parsing import MAX_BYTES
from keel_actions.harness.environment import SHORTEST_CREDENTIAL, parts_of

_TIMEOUT = 60
_OF_THE_CONNECTION = ("accept-encoding", "connection", "content-length", "host", "proxy-connection")
_FOR_AWS = ("content-type", "range", "x-amz-target")


class Upstream:
    def __init__(self, session: boto3.Session, secrets: Mapping[str, str]) -> None:
        self._session = session
        self.secrets = secrets
        # What it has put into a request, however short, and so may get back.
        self.sent: set[str] = set()
        values = {placeholder(name): secret for name, secret in secrets.items()}
        values |= {
            placeholder(name, at): it for name in secrets for at, it in parts_of(secrets[name]).items()
        }
        # Longest first, since one placeholder may begin another.
        self._values = {stand_in: values[stand_in] for stand_in in sorted(values, key=len, reverse=True)}
        self._endpoints: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def fetch(self, read: Read, request: HttpRequest) -> HttpResponse:
        """At most one byte more than a fixture can hold."""
        url, headers = self._plain(request) if read.service == "http" else self._signed(read, request)
        with requests.request(
            request.method,
            url,
            headers=headers,
            data=request.body,
            timeout=_TIMEOUT,
            stream=True,
            # The agent follows a redirect itself, so that its target too must be declared.
            allow_redirects=False,
        ) as response:
            body = response.raw.read(MAX_BYTES + 1, decode_content=True)
            return HttpResponse(response.status_code, response.headers, body)

    def _plain(self, request: HttpRequest) -> tuple[str, dict[str, str]]:
        url = self._filled(request.url, partial(quote, safe=""))
        sent = {
            name: value for name, value in request.headers.items() if name.lower() not in _OF_THE_CONNECTION
        }
        return url, {name: self._with_secrets(value) for name, value in sent.items()}

    def _with_secrets(self, header: str) -> str:
        if header.startswith("Basic "):
            with suppress(ValueError):
                login = self._with_secrets(base64.b64decode(header.removeprefix("Basic ")).decode())
                return f"Basic {base64.b64encode(login.encode()).decode()}"
        return self._filled(header, str)

    def _filled(self, text: str, spelt: Callable[[str], str]) -> str:
        for stand_in, secret in self._values.items():
            if stand_in in text and len(secret) >= SHORTEST_CREDENTIAL:
                self.sent.add(secret)
            text = text.replace(stand_in, spelt(secret))
        return text

    def _signed(self, read: Read, request: HttpRequest) -> tuple[str, dict[str, str]]:
        region, service = scope = request.scope
        # A boto3 session is not safe to share between threads.
        with self._lock:
            if (credentials := self._session.get_credentials()) is None:
                raise NoCredentialsError
            if scope not in self._endpoints:
                self._endpoints[scope] = self._session.client(service, region).meta.endpoint_url
        url = (
            self._endpoints[scope].rstrip("/") + urlsplit(request.url)._replace(scheme="", netloc="").geturl()
        )
        headers = {name: request.header(name) for name in _FOR_AWS if request.header(name)}
        signed = AWSRequest(request.method, url, headers, request.body)
        signer = S3SigV4Auth if read.service == "s3" else SigV4Auth
        signer(credentials.get_frozen_credentials(), service, region).add_auth(signed)
        return url, dict(signed.headers.items())
