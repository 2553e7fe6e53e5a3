"""One agent's evidence on one target: record a decision first, then make the world match it."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from keel_actions.core.findings import Finding, KeelError, Nature
from keel_actions.evals.run import History
from keel_actions.evidence.chain import Chain, Link, ledger_of
from keel_actions.evidence.events import Event, Release
from keel_actions.evidence.ledger import Ledger, Standing
from keel_actions.evidence.registry import Row
from keel_actions.release.codes import RELEASE_RACED, RELEASE_UNSETTLED
from keel_actions.targets.protocols import Deployed, Runtime, Target

_MAX_ROUNDS = 100


class OvertakenError(Exception):
    """Another writer changed what a decision rested on."""


@contextmanager
def _unknown_if_damaged() -> Iterator[None]:
    """Damaged evidence is the audit's RED. For a release it means that history is not known."""
    try:
        yield
    except KeelError as error:
        raise KeelError(
            *(
                replace(each, nature=Nature.UNKNOWN) if each.nature is Nature.FAULT else each
                for each in error.findings
            )
        ) from error


class Journal:
    def __init__(self, target: Target, agent: str, *, with_registry: bool = True) -> None:
        self.target, self.agent = target, agent
        self.written: list[str] = []
        self.chain = Chain(agent, target.audit, target.verifier)
        self._rows = {row.environment: row for row in target.registry.rows(agent)} if with_registry else {}
        known = max((row.head for row in self._rows.values()), key=lambda head: head.sequence, default=None)
        with _unknown_if_damaged():
            self.last = self.chain.newest(self.chain.anchored(known)) if known else self.chain.search()

    @property
    def ledger(self) -> Ledger:
        return ledger_of(self.last)

    @property
    def notes(self) -> list[str]:
        return [f"Envelope: {place}" for place in self.written]

    def runtime(self, environment: str) -> Runtime:
        return self.target.runtime(self.agent, environment)

    def event(self, sequence: int) -> Event:
        if self.last and self.last.envelope.sequence == sequence:
            return self.last.envelope.event
        with _unknown_if_damaged():
            return self.chain.read(sequence).envelope.event

    def history(self, backend: str) -> History:
        sequence = self.ledger.history_at.get(backend)
        release = self.event(sequence) if sequence else None
        if isinstance(release, Release):
            return History(frozenset(release.ever_passed), release.results)
        return History(frozenset(), None)

    def record(self, event: Event, holds: Callable[[Ledger], bool] = lambda _: True) -> Link:
        """Raises OvertakenError unless `holds` is true of the ledger that the event comes to follow."""
        for _ in range(_MAX_ROUNDS):
            if not holds(self.ledger):
                raise OvertakenError
            if link := self.chain.append(self.last, event, self.target.origin, self.target.signer):
                self.last = link
                self.written.append(self.chain.place(link.envelope.sequence))
                return link
            self.last = self.chain.newest(self.last)
        raise raced()

    def settle(self, required: Container[str] | None = None) -> bool:
        """Make runtimes and registry match the newest envelope. True if they lagged, as after a kill.

        Only a failure in a required environment (by default, any) is raised, so that one that is broken
        does not block the release that would mend it.
        """
        lagged = False
        failures: list[Finding] = []
        while settled := self.last:
            failures.clear()
            for environment, standing in self.ledger.environments.items():
                try:
                    lagged |= self._match_runtime(environment, standing)
                    lagged |= self._match_row(environment, standing, settled)
                except KeelError as error:
                    if required is None or environment in required:
                        failures.extend(error.findings)
            # This may have undone a faster racer's work, so look at the chain again.
            self.last = self.chain.newest(settled)
            if self.last is settled:
                break
        if failures:
            raise KeelError(*failures)
        return lagged

    def _match_runtime(self, environment: str, standing: Standing) -> bool:
        runtime, row = self.runtime(environment), self._rows.get(environment)
        # A row says retired only once the removal is complete.
        if standing.state == "retired" and not (row and row.state == "retired"):
            runtime.remove()
            return True
        if not (standing.version and standing.bundle):
            return False
        wanted = Deployed(standing.version, standing.bundle)
        if runtime.resolve("live") == wanted:
            return False
        runtime.point("live", wanted.version)
        if runtime.resolve("live") != wanted:
            raise RELEASE_UNSETTLED.error(
                f"In {environment}, live does not run the bundle of release {standing.release}.",
                "Run this again. If it stays so, stop the agent: someone else is changing the runtime.",
            )
        return True

    def _match_row(self, environment: str, standing: Standing, link: Link) -> bool:
        if (row := self._rows.get(environment)) and row.head == link.head:
            return False
        row = Row(
            agent=self.agent,
            environment=environment,
            head=link.head,
            updated=datetime.now(UTC),
            seats=link.envelope.ledger.seats,
            **standing.model_dump(exclude={"release"}),
        )
        self.target.registry.put(row)
        self._rows[environment] = row
        return True


def raced() -> KeelError:
    return RELEASE_RACED.error("Other releases of this agent kept overtaking this one.", "Run it again.")
