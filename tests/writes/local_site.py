"""The incident desk on the local target."""

import json
from contextlib import contextmanager, nullcontext
from unittest import mock

from keel_actions.box.codes import STATE_DAMAGED
from keel_actions.broker.reads.fixture import Fixture, load_fixtures
from keel_actions.bundle.archive import Bundle
from keel_actions.core.digests import digest_of
from keel_actions.core.files import create_file, replace_file
from keel_actions.policy.backend import Backend
from keel_actions.targets.local.runtime import LocalRuntime
from keel_actions.targets.local.services import Changes
from keel_actions.targets.local.target import LocalTarget
from tests.support.boxes import need_box
from tests.writes.sites import AGENT, BUCKET, DECISIONS, ENVIRONMENT, Site


class LocalSite(Site):
    def __init__(self, repo):
        super().__init__(repo)
        self._changes = Changes(repo.root / ".keel/runtimes" / AGENT / ENVIRONMENT / "changes")
        self._keep = Changes.keep
        # A file, since forked commands add to it.
        self._log = repo.root.parent / "log"
        self._log.touch()
        self._after_write = None

    def open_target(self):
        return LocalTarget(self.repo.root / ".keel", Backend())

    def ship(self):
        return self.keel("ship").ok()

    def put(self, service, state):
        etag = digest_of(json.dumps(state).encode())[:32]
        request = {"service": "s3", "operation": "GET", "resource": f"{BUCKET}/services/{service}.json"}
        self._keep(
            self._changes, Fixture(request=request, response={"headers": {"etag": etag}, "json": state})
        )

    def state(self, service):
        changed = (fixture for _, fixture in load_fixtures(self._changes.over({})).values())
        found = (each for each in changed if each.request.resource.endswith(f"/{service}.json"))
        return json.loads(next(found, self.fixtures.get(service)).response.response().body)

    def _note(self, word):
        with self._log.open("a") as log:
            print(word, file=log)

    @property
    def grants(self):
        return self._log.read_text().count("grant")

    @property
    def writes(self):
        return self._log.read_text().count("write")

    def after_write(self, work):
        """While open, `work` runs once the service has taken a write, and before it says so."""
        return mock.patch.object(self, "_after_write", work)

    def before_decision(self, work):
        """While open, `work` runs when nothing but the store itself can still refuse a decision."""

        def create(path, data):
            if DECISIONS in str(path):
                work()
            return create_file(path, data)

        return mock.patch("keel_actions.targets.local.folder_store.create_file", create)

    def rival(self):
        return self.desk()

    def enforcing(self):
        """The broker always does."""
        return nullcontext()

    @contextmanager
    def executor_altered(self):
        """Gives the code that this is refused with."""
        blobs = self._changes.folder.with_name("blobs")
        executor = Bundle((blobs / self.bundle).read_bytes()).executor
        replace_file(blobs / executor.digest, executor.data + b"\0")
        try:
            yield STATE_DAMAGED.name
        finally:
            (blobs / executor.digest).unlink()

    @contextmanager
    def watched(self):
        execute = LocalRuntime.execute

        def counted_execute(runtime, call, executor):
            if call.arguments is not None:
                self._note("grant")
            return execute(runtime, call, executor)

        def counted_keep(changes, fixture):
            kept = self._keep(changes, fixture)
            self._note("write")
            if self._after_write:
                self._after_write()
            return kept

        with (
            mock.patch.object(LocalRuntime, "execute", counted_execute),
            mock.patch.object(Changes, "keep", counted_keep),
        ):
            yield self


@contextmanager
def on_this_machine(repo):
    need_box()
    with LocalSite(repo).watched() as site:
        yield site.start()
