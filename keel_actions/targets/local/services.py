"""What write tools change on the local target: a copy of the fixtures, which the live agent then reads."""

import fcntl
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from keel_actions.agent.manifest import Reach
from keel_actions.broker.reads.calls import HttpRequest, HttpResponse, Read, declared_read
from keel_actions.broker.reads.fixture import Fixture, Recorded, key_of, load_fixtures
from keel_actions.broker.reads.replay import Reads
from keel_actions.core.digests import digest_of
from keel_actions.core.files import replace_file
from keel_actions.core.parsing import MAX_BYTES

_NOT_SIMULATED = "The local target carries out PUT and DELETE on S3 objects and HTTP resources, and no other."


@dataclass(frozen=True)
class Changes:
    """A folder of fixtures, each of which stands in front of the commit's for the same read."""

    folder: Path

    def over(self, fixtures: Mapping[str, bytes]) -> dict[str, bytes]:
        changed = {str(file): file.read_bytes() for file in self.folder.glob("*.json")}
        if not changed:
            return dict(fixtures)
        current = load_fixtures(fixtures) | load_fixtures(changed)
        return {path: (changed.get(path) or fixtures[path]) for path, _ in current.values()}

    def keep(self, fixture: Fixture) -> bool:
        """False if it is too large to be read again."""
        data = fixture.model_dump_json(by_alias=True, exclude_none=True, indent=2).encode()
        if fits := len(data) <= MAX_BYTES:
            replace_file(self.folder / Path(fixture.usual_path).name, data)
        return fits

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One executor at a time, since each judges If-Match by the copy that it started with."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _error(status: int, code: str, message: str) -> Recorded:
    text = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Recorded.model_validate({"status": status, "text": text})


def _body(data: bytes) -> dict[str, str]:
    text = data.decode(errors="replace")
    return {"text": text} if text.encode() == data else {"base64": b64encode(data).decode()}


class WritableServices(Reads):
    """`refusal` says why no write is to be made at this moment, if none is."""

    def __init__(
        self, reach: Reach, fixtures: Mapping[str, bytes], changes: Changes, refusal: Callable[[], str | None]
    ) -> None:
        super().__init__(reach, changes.over(fixtures))
        self._changes, self._refusal = changes, refusal

    def answer(self, request: HttpRequest) -> HttpResponse | None:
        if (answered := super().answer(request)) is not None:
            return answered
        # A write is declared where a read of the same place is.
        read = declared_read(replace(request, method="GET", body=b""), self._reach)
        if request.scope[1] == "dynamodb" and self._reach.dynamodb:
            refused = {"__type": "NotSimulated", "message": _NOT_SIMULATED}
            return Recorded.model_validate({"status": 400, "json": refused}).response()
        if read is None:
            return None
        if refusal := self._refusal():
            return _error(403, "AccessDenied", refusal).response()
        return self._write(read, request).response()

    def _write(self, read: Read, request: HttpRequest) -> Recorded:
        if request.method not in ("PUT", "DELETE") or request.header("x-amz-copy-source"):
            return _error(400, "NotSimulated", _NOT_SIMULATED)
        found = self._fixtures.get(key_of(read))
        now = found[1].response.response() if found and found[1].response.status == 200 else None
        wanted = request.header("if-match").strip('"')
        if (wanted and (not now or wanted not in ("*", now.headers.get("etag", "").strip('"')))) or (
            now and request.header("if-none-match")
        ):
            return _error(412, "PreconditionFailed", "The target is not at that version.")
        if request.method == "DELETE":
            stored = _error(404, "NoSuchKey", "It was deleted.")
            reply = Recorded.model_validate({"status": 204})
        else:
            headers = {"etag": f'"{digest_of(request.body)[:32]}"'}
            kind = {"content-type": request.header("content-type") or "binary/octet-stream"}
            stored = Recorded.model_validate({"headers": headers | kind, **_body(request.body)})
            reply = Recorded.model_validate({"headers": headers})
        fixture = Fixture(request=read, response=stored)
        if not self._changes.keep(fixture):
            return _error(400, "EntityTooLarge", f"The local target keeps {MAX_BYTES:,} bytes at most.")
        self._fixtures[key_of(read)] = fixture.usual_path, fixture
        return reply
