"""Answers declared reads from their fixtures."""

import json
from collections.abc import Mapping
from ssl import SSLContext
from urllib.parse import urlsplit

from keel_actions.agent.files import FIXTURES
from keel_actions.agent.manifest import Reach
from keel_actions.broker.reads.calls import HttpRequest, HttpResponse, Read, declared_read, origin_of
from keel_actions.broker.reads.codes import NO_FIXTURE
from keel_actions.broker.reads.fixture import key_of, load_fixtures
from keel_actions.broker.reads.secrets import placeholder, secret_fixture
from keel_actions.core.findings import Finding
from keel_actions.core.text import shortened
from keel_actions.harness.rules import Rulebook

_MAX_FINDINGS = 100
# Failed Dependency: a status that no SDK retries.
_NO_ANSWER = 424
_SECRETS = Rulebook(())


class Reads:
    def __init__(self, reach: Reach, fixtures: Mapping[str, bytes]) -> None:
        self._reach = reach
        self._fixtures = load_fixtures(fixtures)
        self._origins = {origin_of(urlsplit(base)) for base in reach.http}
        self.findings: list[Finding] = []
        # Declared reads that got no answer. A question that met one measures nothing.
        self.misses = 0
        # What the box must trust for its HTTPS reads to reach the broker.
        self.authority: bytes | None = None
        self._context: SSLContext | None = None
        if hosts := {host for scheme, host, _ in self._origins if scheme == "https" and host}:
            from keel_actions.broker.reads.authority import stand_in_for

            self.authority, self._context = stand_in_for(hosts)

    def tls(self, host: str, port: int) -> SSLContext | None:
        return self._context if ("https", host.lower(), port) in self._origins else None

    def answer(self, request: HttpRequest) -> HttpResponse | None:
        """None if the manifest does not declare it."""
        read = declared_read(request, self._reach)
        if read is None:
            return None
        # A fixture holds no secret, so a read is known by its masked form.
        return self._answer(Read(**_SECRETS.conceal(read.model_dump())), request)

    def secret(self, variable: str, name: str) -> HttpResponse:
        """One placeholder, unless a fixture gives the secret a shape."""
        plain = secret_fixture(name, placeholder(variable))
        _, fixture = self._fixtures.get(key_of(plain.request), ("", plain))
        return fixture.response.response()

    def _answer(self, read: Read, request: HttpRequest) -> HttpResponse:
        if found := self._fixtures.get(key_of(read)):
            return found[1].response.response()
        return self._missed(
            NO_FIXTURE.finding(
                f"No fixture answers the declared read {shortened(str(read), 600)}.",
                "Capture it with your own access, and have the data owner rule on it:\n  keel record",
                path=FIXTURES,
            )
        )

    def _missed(self, finding: Finding) -> HttpResponse:
        self.misses += 1
        if finding not in self.findings and len(self.findings) < _MAX_FINDINGS:
            self.findings.append(finding)
        body = json.dumps({"__type": "NoFixture", "message": finding.message}).encode()
        return HttpResponse(_NO_ANSWER, {"content-type": "application/json"}, body)
