"""One agent in one environment, on this machine. Each write is atomic, so a crash tears nothing."""

import secrets
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from keel_actions.agent.channel import RunningAgent
from keel_actions.box.codes import NOT_DEPLOYED, STATE_DAMAGED, STOPPED
from keel_actions.bundle.archive import Bundle, unpacked
from keel_actions.core.digests import digest_of
from keel_actions.core.files import create_file, replace_file
from keel_actions.core.findings import KeelError
from keel_actions.core.model import Model
from keel_actions.core.storage import Store
from keel_actions.policy.backend import Backend
from keel_actions.targets.execution import Call, Result, silent
from keel_actions.targets.protocols import Deployed, Endpoint

M = TypeVar("M", bound=Model)


class _Version(Model):
    """Digests of files under blobs/."""

    format: Literal[1] = 1
    bundle: str
    script: str | None
    fixtures: dict[str, str]


class _Pointer(Model):
    format: Literal[1] = 1
    version: str


class _Stop(Model):
    format: Literal[1] = 1
    # Outlasts the stop, so that running work notices one that was lifted at once.
    id: str
    note: str | None


@dataclass(frozen=True)
class LocalRuntime:
    folder: Path
    agent: str
    environment: str
    backend: Backend
    require_box: bool
    audit: Store
    # In place of open_agent, for the drill's decoys.
    launch: Callable[..., AbstractAsyncContextManager[RunningAgent]] | None = None
    records: Store | None = None

    def upload(self, bundle: Bundle, script: bytes | None, fixtures: Mapping[str, bytes]) -> Deployed:
        version = _Version(
            bundle=self._keep(bundle.data),
            script=None if script is None else self._keep(script),
            fixtures={path: self._keep(data) for path, data in sorted(fixtures.items())},
        )
        data = version.model_dump_json().encode()
        paths = (self.folder / "versions" / f"{number}.json" for number in count(1))
        path = next(
            path
            for path in paths
            if (not path.exists() and create_file(path, data)) or path.read_bytes() == data
        )
        return Deployed(path.stem, version.bundle)

    def find(self, version: str) -> Deployed | None:
        found = self._read(f"versions/{version}", _Version)
        return Deployed(version, found.bundle) if found else None

    def point(self, endpoint: Endpoint, version: str) -> None:
        self._version(version)
        self._write(f"endpoints/{endpoint}", _Pointer(version=version))

    def resolve(self, endpoint: Endpoint) -> Deployed | None:
        pointer = self._read(f"endpoints/{endpoint}", _Pointer)
        return Deployed(pointer.version, self._version(pointer.version).bundle) if pointer else None

    def remove(self) -> None:
        """Endpoints go first, so that none points at nothing. A stop stays."""
        for name in ("endpoints", "versions", "blobs"):
            if (self.folder / name).exists():
                shutil.rmtree(self.folder / name)

    def stop(self, note: str) -> None:
        self._write("stop", _Stop(id=secrets.token_hex(8), note=note))

    def resume(self) -> None:
        if stop := self._read("stop", _Stop):
            self._write("stop", _Stop(id=stop.id, note=None))

    def stopped(self) -> str | None:
        stop = self._read("stop", _Stop)
        return stop.note if stop else None

    @asynccontextmanager
    async def open(self, endpoint: Endpoint) -> AsyncIterator[RunningAgent]:
        # Imported here, so that a stop does not wait for the broker to load.
        from keel_actions.box.launch import open_agent
        from keel_actions.targets.local.calls import Recorder, Stoppable
        from keel_actions.targets.local.services import Changes

        if not (deployed := self.resolve(endpoint)):
            message = f"{self.agent} has no {endpoint} version in {self.environment}."
            raise NOT_DEPLOYED.error(message, "Release one: keel ship")
        recorder = Recorder(self.audit, self.agent, self.environment, deployed.bundle, self.records)
        before = self._read("stop", _Stop)
        if endpoint == "live" and before and before.note is not None:
            raise recorder.refused(self._stopped_error(before))

        def refuse_after_a_stop() -> None:
            stop = self._read("stop", _Stop)
            if stop and stop.id != (before and before.id):
                raise self._stopped_error(stop)

        version = self._version(deployed.version)
        script = None if version.script is None else self._blob(version.script)
        fixtures = self._fixtures(version)
        if endpoint == "live":
            fixtures = Changes(self.folder / "changes").over(fixtures)
        with unpacked(Bundle(self._blob(version.bundle))) as files:
            starting = (self.launch or open_agent)(
                files,
                self.backend,
                script=script,
                fixtures=fixtures,
                environment=self.environment,
                require_box=self.require_box,
            )
            async with Stoppable(starting, refuse_after_a_stop) as agent:
                yield replace(agent, channel=recorder.around(agent)) if endpoint == "live" else agent

    def execute(self, call: Call, executor: str) -> Result:
        from keel_actions.targets.local.executor import execute_in_box
        from keel_actions.targets.local.services import Changes, WritableServices

        live = self.resolve("live")
        version = self._version(live.version) if live else None
        if not (version and version.bundle == call.bundle):
            raise silent(f"the bundle {call.bundle[:12]} is not live")
        code = self._executor(version, executor)

        def refusal() -> str | None:
            if call.arguments is None:
                return "Reading the state gives no write access."
            return None if self.stopped() is None else "The agent is stopped."

        reach, changes = code.spec.manifest.access.write, Changes(self.folder / "changes")
        with unpacked(code) as files, changes.alone():
            services = WritableServices(reach, self._fixtures(version), changes, refusal)
            return execute_in_box(
                replace(files, digest=version.bundle), call, services, self.environment, self.require_box
            )

    def _executor(self, version: _Version, digest: str) -> Bundle:
        """Kept on its own at first use, which spares later calls the opening of the whole bundle."""
        kept = (self.folder / "blobs" / digest).exists()
        if not kept and (inner := Bundle(self._blob(version.bundle)).executor):
            self._keep(inner.data)
        return Bundle(self._blob(digest))

    def _fixtures(self, version: _Version) -> dict[str, bytes]:
        return {path: self._blob(digest) for path, digest in version.fixtures.items()}

    def _stopped_error(self, stop: _Stop) -> KeelError:
        message = f"{self.agent} is stopped in {self.environment}: {stop.note or 'since lifted'}"
        return STOPPED.error(
            message, f"When the cause is mended, the security seat runs: keel resume {self.agent} -m TEXT"
        )

    def _keep(self, data: bytes) -> str:
        """Written every time, which mends a damaged copy."""
        digest = digest_of(data)
        replace_file(self.folder / "blobs" / digest, data, mode=0o444)
        return digest

    def _blob(self, digest: str) -> bytes:
        path = self.folder / "blobs" / digest
        if not path.is_file() or digest_of(data := path.read_bytes()) != digest:
            raise self._damaged(path, "is not the file that was deployed")
        return data

    def _version(self, number: str) -> _Version:
        if version := self._read(f"versions/{number}", _Version):
            return version
        raise NOT_DEPLOYED.error(
            f"{self.agent} has no version {number} in {self.environment}.", "Release again: keel ship"
        )

    def _read(self, name: str, model: type[M]) -> M | None:
        path = self.folder / f"{name}.json"
        try:
            return model.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise self._damaged(path, "is damaged, or is from a newer Keel") from error

    def _write(self, name: str, value: Model) -> None:
        replace_file(self.folder / f"{name}.json", value.model_dump_json().encode())

    def _damaged(self, path: Path, what: str) -> KeelError:
        fix = "Find out who changed it. Then restore it, or delete it and release a new commit: keel ship"
        return STATE_DAMAGED.error(f"{path} {what}.", fix)
