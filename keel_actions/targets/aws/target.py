"""The AWS target. Opening it calls nothing: a build needs no credentials, and a stop no audit store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from keel_actions.bundle.machine import Machine
from keel_actions.bundle.signatures import Signer
from keel_actions.core.codes import USAGE
from keel_actions.policy.platform import Platform
from keel_actions.targets.aws.actors import Actor, Person, Workflow
from keel_actions.targets.aws.names import Names, Place
from keel_actions.targets.aws.oidc import Job
from keel_actions.targets.aws.profiles import open_profile
from keel_actions.targets.aws.registry import DynamoRegistry
from keel_actions.targets.aws.runtime import AgentCoreRuntime
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.store import S3Store

if TYPE_CHECKING:
    from keel_actions.targets.aws.verifier import AwsVerifier


def _named(agent: str | None) -> str:
    if agent is None:
        raise USAGE.error(
            "On AWS this step is for one agent.", "Name the agent, or run it in its repository."
        )
    return agent


@dataclass(frozen=True)
class AwsTarget:
    names: Names
    agent: str | None
    actor: Actor
    _runtimes: dict[Place, AgentCoreRuntime] = field(default_factory=dict)

    def of(self, agent: str | None) -> "AwsTarget":
        """For a person who goes through many agents on one sign-in."""
        return replace(self, agent=agent)

    @property
    def machine(self) -> Machine:
        return Machine(architecture=self.names.platform.architecture, python=self.names.platform.python)

    @cached_property
    def audit(self) -> S3Store:
        return S3Store(self.actor.evidence, self.names.evidence_bucket, self.names.aws.audit_account)

    @property
    def records(self) -> S3Store:
        return self.audit

    @property
    def registry(self) -> DynamoRegistry:
        return DynamoRegistry(self.actor.registry, self.names.registry_arn)

    @cached_property
    def signer(self) -> Signer:
        return self.actor.signer()

    @cached_property
    def verifier(self) -> "AwsVerifier":
        """Its keys are found by the platform's names, never by what a signed thing says of itself."""
        from keel_actions.targets.aws.kms import public_key
        from keel_actions.targets.aws.verifier import AwsVerifier, Trust

        agent, kms = _named(self.agent), self.actor.evidence().client("kms")
        enrolment = self.actor.enrolment(agent)
        trust = Trust(
            repository_id=enrolment.repository_id,
            default_branch=enrolment.default_branch,
            release_key=public_key(kms, self.names.release_key(agent)).keyval["public"],
            pull_request_key=public_key(kms, self.names.pull_request_key(agent)).keyval["public"],
            operator_key=public_key(kms, self.names.operator_key).keyval["public"],
        )
        return AwsVerifier(trust, self.names.platform)

    def trust(self) -> bytes:
        return self.verifier.trust.model_dump_json(indent=2).encode()

    @property
    def origin(self) -> Mapping[str, str]:
        return self.actor.origin

    def model_session(self) -> Session:
        return self.actor.model()

    def runtime(self, agent: str, environment: str) -> AgentCoreRuntime:
        place = self.names.place(agent, environment)
        return self._runtimes.setdefault(place, AgentCoreRuntime(self.names, place, self.actor))

    def first_security_holder(self) -> str:
        return self.actor.enrolment(_named(self.agent)).security_holder

    def agents(self) -> Iterator[str]:
        return iter([self.agent]) if self.agent else self.audit.folders()


def open_target(
    platform: Platform, agent: str | None, profile: str | None, environ: Mapping[str, str]
) -> AwsTarget:
    names = Names(platform)
    if environ.get("GITHUB_ACTIONS") != "true":
        return AwsTarget(names, agent, Person(names, lambda: open_profile(profile, platform, environ)))
    if profile:
        raise USAGE.error("In Actions the run's own identity picks the role.", "Remove --profile.")
    return AwsTarget(names, agent, Workflow(names, _named(agent), Job(dict(environ))))
