"""data/fixtures/*.json: one read, and what the service answered."""

import json
import re
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self

from pydantic import Base64Bytes, Field, model_validator

from keel_actions.agent.files import FIXTURES
from keel_actions.broker.reads.calls import HttpResponse, Read
from keel_actions.broker.reads.codes import FIXTURE_TWICE
from keel_actions.core.digests import digest_of_json
from keel_actions.core.documents import load_json
from keel_actions.core.model import Model
from keel_actions.core.values import identity


class Recorded(Model):
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, str] = {}
    value: Any = Field(None, alias="json", description="The body, where it is JSON.")
    text: str | None = Field(None, description="The body, where it is other text.")
    base64: Base64Bytes | None = Field(None, description="The body, where it is not text.")

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if sum(body is not None for body in (self.value, self.text, self.base64)) > 1:
            raise ValueError("give only one of json, text and base64")
        return self

    def response(self) -> HttpResponse:
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.value is not None:
            body = json.dumps(self.value).encode()
            return HttpResponse(self.status, {"content-type": "application/json", **headers}, body)
        return HttpResponse(self.status, headers, self.base64 or (self.text or "").encode(errors="replace"))


class Fixture(Model):
    editor_schema: str | None = Field(None, alias="$schema", exclude=True, description="For editors only.")
    format: Literal[1] = 1
    request: Read
    response: Recorded

    @property
    def usual_path(self) -> str:
        words = re.findall("[a-z0-9]+", self.request.resource.lower().split("://")[-1])
        digest = digest_of_json(self.request.model_dump())
        return f"{FIXTURES}/{self.request.service}-{'-'.join(words)[:60]}-{digest[:12]}.json"

    def saved(self) -> bytes:
        fields = {"format": self.format, **self.model_dump(by_alias=True, exclude_defaults=True)}
        return json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n"


def key_of(read: Read) -> Hashable:
    return identity(read.model_dump())


def load_fixtures(files: Mapping[str, bytes]) -> dict[Hashable, tuple[str, Fixture]]:
    """By the read that each answers, with its path. A file's name means nothing."""
    loaded: dict[Hashable, tuple[str, Fixture]] = {}
    for path, data in files.items():
        if path.lower().endswith(".json"):
            fixture = load_json(Fixture, path, data)
            first, _ = loaded.setdefault(key_of(fixture.request), (path, fixture))
            if first != path:
                raise FIXTURE_TWICE.error(f"{first} answers the same read.", "Keep one of them.", path=path)
    return loaded
