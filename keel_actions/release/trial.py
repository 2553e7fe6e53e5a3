"""The eval of a change before it merges: its bundle runs in a box, and nothing is deployed."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from keel_actions.agent.channel import RunningAgent
from keel_actions.agent.files import AgentFiles
from keel_actions.box.launch import open_agent
from keel_actions.broker.reads import Reads
from keel_actions.bundle.archive import Bundle, unpacked
from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.machine import Machine
from keel_actions.core.progress import Progress, Silent
from keel_actions.core.report import Report
from keel_actions.evals.run import Evaluated, History, Records
from keel_actions.evidence.envelope import TrialEnvelope, seal, trials_prefix
from keel_actions.evidence.events import Judged
from keel_actions.policy.backend import Backend
from keel_actions.policy.platform import Platform
from keel_actions.release.journal import Journal
from keel_actions.release.judged import Masker
from keel_actions.targets.protocols import Target

T = TypeVar("T")


@dataclass
class Trial:
    files: AgentFiles
    platform: Platform
    backend: Backend
    # Where history is read and the verdict is kept. With none, every golden gates.
    target: Target | None = None
    require_box: bool = False
    progress: Progress = field(default_factory=Silent)

    @property
    def agent(self) -> str:
        return self.files.required_manifest().name

    @cached_property
    def bundle(self) -> Bundle:
        self.progress.step("building the bundle")
        return build_bundle(self.files, self.platform, Machine.host(), self.progress)

    @cached_property
    def history(self) -> History | None:
        if self.target is None:
            return None
        journal = Journal(self.target, self.agent, with_registry=False)
        shipped_with = journal.ledger.history_at
        # Another model's history says nothing of this one, and no history at all would excuse every failure.
        if shipped_with and self.backend.kind not in shipped_with:
            return None
        return journal.history(self.backend.kind)

    @property
    def records(self) -> Records | None:
        if self.target is None:
            return None
        return Records(self.target.records, f"{self.agent}/pr/records/", self.bundle.digest)

    @asynccontextmanager
    async def boxed(self, reads: Reads | None = None) -> AsyncIterator[RunningAgent]:
        with unpacked(self.bundle) as bundle:
            self.progress.step("starting the agent")
            async with open_agent(
                bundle,
                self.backend,
                script=self.files.script,
                fixtures=self.files.fixtures,
                environment=bundle.spec.manifest.environments[0],
                reads=reads,
                require_box=self.require_box,
                session=self.target.model_session()
                if self.target and self.backend.kind == "bedrock"
                else None,
            ) as agent:
                yield agent
                self.progress.detail("the agent printed", agent.printed)

    def run(self, work: Callable[[RunningAgent], Awaitable[T]]) -> T:
        async def in_box() -> T:
            async with self.boxed() as agent:
                return await work(agent)

        return asyncio.run(in_box())

    def recorded(self, evaluated: Evaluated) -> Report:
        """The report, after its verdict on a commit has been left in the store, if there is one."""
        tree, report = self.files.tree, evaluated.report
        if self.target is None or tree.commit is None or tree.oid is None:
            return report
        judged = Masker.of(self.platform, self.files).judged(report, self.files)
        envelope = TrialEnvelope(
            agent=self.agent,
            at=datetime.now(UTC),
            origin=dict(self.target.origin),
            tree=tree.oid,
            backend=evaluated.result.setting.backend,
            judged=Judged(**judged, bundle=self.bundle.digest, results=evaluated.result),
        )
        name = f"{envelope.at:%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(4)}.json"
        key = trials_prefix(self.agent, tree.oid) + name
        self.target.audit.put_once(key, seal(envelope, self.target.signer))
        return replace(report, notes=[*report.notes, f"Envelope: {self.target.audit.locate(key)}"])
