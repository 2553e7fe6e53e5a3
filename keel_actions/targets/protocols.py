"""What the release pipeline needs of a target. Each raises KeelError for what it cannot do."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from keel_actions.agent.channel import RunningAgent
from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.machine import Machine
from keel_actions.bundle.signatures import Signer, Verifier
from keel_actions.core.storage import Store
from keel_actions.evidence.registry import Registry
from keel_actions.targets.execution import Call, Result

if TYPE_CHECKING:
    from boto3 import Session

Endpoint = Literal["candidate", "live"]


@dataclass(frozen=True)
class Deployed:
    version: str
    bundle: str


class Runtime(Protocol):
    """One agent in one environment. Every change is idempotent, and is read back before it returns."""

    def upload(self, bundle: Bundle, script: bytes | None, fixtures: Mapping[str, bytes]) -> Deployed:
        """A version that runs these bytes; no endpoint moves. The rest is the commit's, for a broker."""

    def find(self, version: str) -> Deployed | None:
        """An earlier version, for a rollback: after this the caller may point `live` at it."""

    def point(self, endpoint: Endpoint, version: str) -> None: ...

    def resolve(self, endpoint: Endpoint) -> Deployed | None: ...

    def open(self, endpoint: Endpoint) -> AbstractAsyncContextManager[RunningAgent]: ...

    def execute(self, call: Call, executor: str) -> Result:
        """In the live bundle's executor, which must have this digest, with access for this one call."""

    def remove(self) -> None: ...

    def stop(self, note: str) -> None:
        """Refuse live calls and cut off running ones, without the audit store. Only resume lifts it.

        The note, who and why, is kept with the stop. A release can still try a new candidate.
        """

    def resume(self) -> None: ...

    def stopped(self) -> str | None:
        """The note of the stop that is in force."""


class Target(Protocol):
    """Bound to one agent on AWS, where each has its own roles. Keys in both stores start with its name."""

    @property
    def machine(self) -> Machine:
        """What bundles are built for."""

    @property
    def audit(self) -> Store:
        """Evidence: the chain, released bundles, live calls."""

    @property
    def records(self) -> Store:
        """Working records that are not evidence: pooled observations, controls, proposals."""

    @property
    def registry(self) -> Registry: ...

    @property
    def signer(self) -> Signer: ...

    @property
    def verifier(self) -> Verifier: ...

    @property
    def origin(self) -> Mapping[str, str]:
        """Who is acting, for provenance and envelopes: the workflow run's claims, or this machine's."""

    def trust(self) -> bytes:
        """What a verifier needs to check an export offline: public keys and trust roots."""

    def model_session(self) -> "Session | None":
        """The credentials for a broker that calls Bedrock; None for the user's own."""

    def of(self, agent: str) -> "Target":
        """The same target and credentials, bound to this agent."""

    def first_security_holder(self) -> str | None:
        """The login that the platform enrolled the agent with, on a target that keeps one."""

    def runtime(self, agent: str, environment: str) -> Runtime: ...

    def agents(self) -> Iterator[str]:
        """The agents whose evidence this target can see."""
