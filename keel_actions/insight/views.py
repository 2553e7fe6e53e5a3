"""What the registry shows of an agent. These are also its JSON, and every list is newest first."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from keel_actions.agent.reply import Status
from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.seat import Seat
from keel_actions.insight.flags import Flag
from keel_actions.seats.records import Loosening

State = Literal["live", "stopped", "retired", "not live", "unknown"]


@dataclass(frozen=True, slots=True)
class Call:
    at: datetime
    status: Status
    tokens: int
    latency_ms: int


@dataclass(frozen=True)
class Measured:
    """One release's eval."""

    backend: str
    goldens: int
    passed: int
    flaky: list[str]
    tokens_a_call: int
    p95_latency_ms: int


@dataclass(frozen=True)
class Entry:
    """One envelope, of any kind. Only a release has the rest."""

    envelope: int
    at: datetime
    kind: str
    what: str
    verdict: Verdict | None = None
    commit: str | None = None
    measured: Measured | None = None
    loosenings: tuple[Loosening, ...] = ()


@dataclass
class Environment:
    name: str
    state: State = "unknown"
    commit: str | None = None
    bundle: str | None = None
    model: str | None = None
    # The note of the stop that is in force.
    stop: str | None = None
    flags: list[Flag] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass
class Agent:
    name: str
    environments: list[Environment] = field(default_factory=list)
    seats: dict[Seat, tuple[str, ...]] = field(default_factory=dict)
    history: list[Entry] = field(default_factory=list)
    # For each golden that passed only on retest, in how many releases of the history.
    flaky: dict[str, int] = field(default_factory=dict)
    # What could not be read or trusted.
    problems: list[Finding] = field(default_factory=list)

    @property
    def releases(self) -> list[Entry]:
        return [entry for entry in self.history if entry.verdict]

    @property
    def loosenings(self) -> list[tuple[Entry, Loosening]]:
        """Those that shipped. A commit that goes through several environments counts once."""
        shipped = [entry for entry in self.history if entry.verdict is Verdict.GREEN]
        once = {(entry.commit, each): (entry, each) for entry in shipped for each in entry.loosenings}
        return list(once.values())

    @property
    def alerts(self) -> list[tuple[str, Flag]]:
        """Stops and flags, each with its environment."""
        stops = [(e.name, Flag("stopped", e.stop)) for e in self.environments if e.stop is not None]
        return [*stops, *((each.name, flag) for each in self.environments for flag in each.flags)]
