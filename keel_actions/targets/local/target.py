"""The local target, with all its state in one folder."""

from collections.abc import Iterator
from pathlib import Path

from keel_actions.bundle.machine import Machine
from keel_actions.policy.backend import Backend
from keel_actions.targets.local.folder_store import FolderStore
from keel_actions.targets.local.registry import LocalRegistry
from keel_actions.targets.local.signing import LocalKey
from keel_actions.targets.protocols import Runtime


class LocalTarget:
    def __init__(self, store: Path, backend: Backend, require_box: bool = False) -> None:
        self.store, self.backend, self.require_box = store, backend, require_box
        self.machine = Machine.host()
        self.audit = FolderStore(store / "audit")
        self.records = FolderStore(store / "records")
        self.registry = LocalRegistry(store / "registry.sqlite")
        self.signer = self.verifier = LocalKey(store / "keys")
        self.origin = {"target": "local"}

    def trust(self) -> bytes:
        return self.signer.public_pem()

    def model_session(self) -> None:
        return None

    def of(self, agent: str) -> "LocalTarget":
        return self

    def first_security_holder(self) -> None:
        return None

    def runtime(self, agent: str, environment: str) -> Runtime:
        from keel_actions.targets.local.runtime import LocalRuntime

        folder = self.store / "runtimes" / agent / environment
        return LocalRuntime(
            folder, agent, environment, self.backend, self.require_box, self.audit, records=self.records
        )

    def agents(self) -> Iterator[str]:
        return self.audit.folders()
