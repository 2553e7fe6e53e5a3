"""Answers declared reads from the real services, and keeps each answer, masked, as a fixture."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from keel_actions.agent.manifest import Reach
from keel_actions.agent.spec import AgentSpec
from keel_actions.broker.reads.calls import HttpRequest, HttpResponse, Read
from keel_actions.broker.reads.codes import NOT_RECORDED
from keel_actions.broker.reads.fixture import Fixture, Recorded, key_of
from keel_actions.broker.reads.replay import Reads
from keel_actions.broker.reads.secrets import placeholder, secret_fixture
from keel_actions.broker.reads.upstream import Upstream
from keel_actions.core.parsing import MAX_BYTES
from keel_actions.core.text import shortened
from keel_actions.harness.environment import fetch_secrets, telltales, with_parts
from keel_actions.harness.rules import Rulebook, json_in
from keel_actions.harness.secrets import MASK, names_a_secret
from keel_actions.harness.sessions import StartError

# Others are cookies, request ids and checksums of the body as it was before masking.
_KEPT_HEADERS = ("content-range", "content-type", "etag", "last-modified", "link", "location")
# An answer about the data. The rest are about the caller or the moment.
_ANSWERS = (*range(200, 400), 404, 410)
_CHECK_ACCESS = "Check that you can make this read yourself (your AWS profile, the network), and run again."
_TOO_LARGE = f"a fixture can have {MAX_BYTES:,} bytes at most."
_WRITE_BY_HAND = "Write its fixture by hand, with made-up data, as docs/adopt.md shows."


class _NotRecorded(Exception):
    """Its arguments are the cause and the fix."""


class Recorder(Reads):
    """A read that has a fixture keeps it, with the data owner's edits, unless `refresh` is set."""

    def __init__(
        self, reach: Reach, fixtures: Mapping[str, bytes], upstream: Upstream, rules: Rulebook, refresh: bool
    ) -> None:
        super().__init__(reach, fixtures)
        self._upstream, self._rules, self._refresh = upstream, rules, refresh
        self.captured: dict[str, Fixture] = {}
        self.used: set[str] = set()

    @property
    def unused(self) -> list[str]:
        return sorted({path for path, _ in self._fixtures.values()} - self.used)

    def secret(self, variable: str, name: str) -> HttpResponse:
        """Of a secret that is JSON, the keys are kept, so that the agent can take it apart."""
        if not isinstance(value := json_in(self._upstream.secrets[variable]), str):
            shape = with_parts(value, lambda path, _: placeholder(variable, path))
            fixture = secret_fixture(name, json.dumps(shape))
            self._kept(fixture.request, lambda: fixture)
        return super().secret(variable, name)

    def _conceal(self, value: Any) -> Any:
        sent = Rulebook((), telltales(self._upstream.sent.copy()))
        return sent.conceal(self._rules.conceal(value))

    def _kept(self, read: Read, capture: Callable[[], Fixture]) -> Fixture:
        path, fixture = self._fixtures.get(key_of(read), (None, None))
        if path is None or fixture is None or (self._refresh and path not in self.captured):
            fixture = capture()
            path = path or fixture.usual_path
            self._fixtures[key_of(read)] = path, fixture
            self.captured[path] = fixture
        self.used.add(path)
        return fixture

    def _answer(self, read: Read, request: HttpRequest) -> HttpResponse:
        try:
            fixture = self._kept(read, lambda: self._capture(read, request))
        except _NotRecorded as failure:
            cause, fix = failure.args
            message = shortened(self._conceal(f"{read} was not recorded: {cause}"), 1000)
            return self._missed(NOT_RECORDED.finding(message, fix))
        # The masked answer, so that the agent's next read is the one that it will make on a pull request.
        return fixture.response.response()

    def _capture(self, read: Read, request: HttpRequest) -> Fixture:
        try:
            status, headers, body = self._upstream.fetch(read, request)
        except (BotoCoreError, ClientError, HTTPError, OSError) as error:
            raise _NotRecorded(error, _CHECK_ACCESS) from error
        if status not in _ANSWERS:
            raise _NotRecorded(f"it answered {status}: {body.decode(errors='replace')}", _CHECK_ACCESS)
        if len(body) > MAX_BYTES:
            raise _NotRecorded(_TOO_LARGE, _WRITE_BY_HAND)
        kept = {name: headers[name] for name in _KEPT_HEADERS if name in headers}
        recorded = {"status": status, "headers": self._conceal(kept), **self._masked(read, body)}
        if read.operation == "HEAD" and "content-length" in headers:
            recorded["headers"]["content-length"] = headers["content-length"]
        fixture = Fixture(request=read, response=Recorded.model_validate(recorded))
        if len(fixture.saved()) > MAX_BYTES:
            raise _NotRecorded(_TOO_LARGE, _WRITE_BY_HAND)
        return fixture

    def _masked(self, read: Read, body: bytes) -> dict[str, Any]:
        text = body.decode(errors="replace")
        if "\0" in text or text.encode() != body:
            raise _NotRecorded("it is not UTF-8 text, so it cannot be masked.", _WRITE_BY_HAND)
        # An object in S3 keeps its bytes, since its length and its ranges are read too.
        value = self._conceal(text if read.service == "s3" else json_in(text))
        if isinstance(value, str):
            return {"text": value}
        return {"json": _as_attributes(value) if read.service == "dynamodb" else value}


def open_recorder(
    spec: AgentSpec, fixtures: Mapping[str, bytes], profile: str | None, *, refresh: bool
) -> Recorder:
    """For the manifest's first environment, whose settings a pull request runs with."""
    manifest = spec.manifest
    try:
        session = boto3.Session(profile_name=profile)
        secrets = fetch_secrets(manifest, manifest.environments[0], session)
    except (BotoCoreError, StartError) as error:
        raise NOT_RECORDED.error(str(error), _CHECK_ACCESS) from error
    rules = Rulebook(spec.rules, telltales(secrets.values()))
    return Recorder(manifest.access.read, fixtures, Upstream(session, secrets), rules, refresh)


def _as_attributes(value: Any, name: str = "") -> Any:
    """DynamoDB wraps each value in its type, which parts a secret from its name, and wants digits in N."""
    match value:
        case {"S": str()} if names_a_secret(name):
            return {"S": MASK}
        case {"N": str(number)} if MASK in number or names_a_secret(name):
            return {"N": "0"}
        case {"B": str()} | {"BS": list()}:
            raise _NotRecorded(f"{name} is binary, so it cannot be masked.", _WRITE_BY_HAND)
        case dict():
            return {key: _as_attributes(item, key) for key, item in value.items()}
        case list():
            return [_as_attributes(item, name) for item in value]
    return value
