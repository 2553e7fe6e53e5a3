"""Who acts on AWS, a workflow or a person, and with which role for which purpose."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any, Protocol

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from keel_actions.bundle.signatures import Signer
from keel_actions.github.codes import TRIGGER_REFUSED
from keel_actions.targets.aws.codes import AWS_DENIED
from keel_actions.targets.aws.errors import calling_aws, code_of
from keel_actions.targets.aws.names import AUDIENCE, Names, Place, operator_role
from keel_actions.targets.aws.oidc import Job, Trigger
from keel_actions.targets.aws.profiles import Profile
from keel_actions.targets.aws.sessions import Session, role_session
from keel_actions.targets.aws.stacks import Enrolment, read_enrolment

# What a stop, and the record of it, may write from a profile that is otherwise read-only.
_STOP_WRITES = {"PutResourcePolicy", "PutRolePolicy", "AttachRolePolicy", "Sign", "PutObject", "PutItem"}


class Actor(Protocol):
    """Nothing is assumed until a session makes its first call."""

    @property
    def origin(self) -> Mapping[str, str]: ...

    def enrolment(self, agent: str) -> Enrolment: ...

    def signer(self) -> Signer: ...

    def evidence(self) -> Session: ...

    def registry(self) -> Session: ...

    def model(self) -> Session: ...

    def runtime(self, place: Place) -> Session: ...

    def intend_change(self, place: Place) -> None:
        """Raises if this actor is not to change what runs there."""

    def intend_stop(self) -> None: ...


def _assumed(role: str, assume: Callable[[], Mapping[str, Any]], fix: str) -> Mapping[str, Any]:
    with calling_aws(f"assume {role}"):
        try:
            return assume()
        except ClientError as error:
            if code_of(error) == "AccessDenied":
                raise AWS_DENIED.error(f"AWS does not let this caller assume {role}.", fix) from error
            raise


def _kms_signer(session: Session, key: str) -> Signer:
    from keel_actions.targets.aws.kms import kms_signer

    return kms_signer(session.client("kms"), key)


class Workflow:
    """agent.yml: eval and reader on a pull request, deploy and recorder on the default branch."""

    def __init__(self, names: Names, agent: str, job: Job) -> None:
        self._names, self._agent, self._job = names, agent, job
        self._session = cache(self._open)
        self._enrolment = cache(lambda agent: read_enrolment(self.evidence(), names, agent))

    @cached_property
    def _sts(self) -> Any:
        """Unsigned, so that botocore does not look for the runner's own credentials."""
        session = Session(self._names.aws, botocore.session.Session(), pinned=True)
        return session.client("sts", config=Config(signature_version=botocore.UNSIGNED))

    def _open(self, role: str) -> Session:
        def assume() -> Any:
            return self._sts.assume_role_with_web_identity(
                RoleArn=role,
                RoleSessionName=f"keel-{self._job.claims['run_id']}",
                WebIdentityToken=self._job.token(AUDIENCE),
            )

        fix = (
            f"Call the platform's agent.yml at @v1, and have a maintainer enrol {self._agent} "
            f"with the repository id {self._job.claims['repository_id']} for each of its environments."
        )
        return role_session(self._names.aws, lambda: _assumed(role, assume, fix), pinned=True)

    def _only_on(self, trigger: Trigger, purpose: str) -> None:
        if self._job.trigger is not trigger:
            raise TRIGGER_REFUSED.error(
                f"Only {trigger.value} may {purpose}, and this run is for {self._job.trigger.value}.",
                "Leave the steps to the platform's agent.yml.",
            )

    @property
    def _releasing(self) -> bool:
        return self._job.trigger is Trigger.RELEASE

    @property
    def origin(self) -> Mapping[str, str]:
        return self._job.origin

    def enrolment(self, agent: str) -> Enrolment:
        return self._enrolment(agent)

    def signer(self) -> Signer:
        # Also for Sigstore: no name goes into the public log from a repository that is not enrolled.
        self.enrolment(self._agent)
        policy = self._names.platform.signing
        if self._job.claims.get("repository_visibility") == "public" or policy.publish_private_names:
            from keel_actions.targets.aws.keyless import KeylessSigner

            return KeylessSigner(policy, self._job.token)
        if self._releasing:
            return _kms_signer(self._any_deploy_role(), self._names.release_key(self._agent))
        return _kms_signer(self.evidence(), self._names.pull_request_key(self._agent))

    def evidence(self) -> Session:
        role = self._names.recorder_role if self._releasing else self._names.reader_role
        return self._session(role(self._agent))

    def _any_deploy_role(self) -> Session:
        return self.runtime(self._names.place(self._agent, self.enrolment(self._agent).environments[0]))

    def registry(self) -> Session:
        self._only_on(Trigger.RELEASE, "use the registry")
        return self._any_deploy_role()

    def model(self) -> Session:
        self._only_on(Trigger.PULL_REQUEST, "call the model from a runner")
        return self._session(self._names.eval_role(self._agent))

    def runtime(self, place: Place) -> Session:
        self.intend_change(place)
        return self._session(place.role("deploy"))

    def intend_change(self, place: Place) -> None:
        self._only_on(Trigger.RELEASE, "deploy")

    def intend_stop(self) -> None:
        raise TRIGGER_REFUSED.error("An agent's workflow cannot stop it.", "An operator can run: keel stop")


class Person:
    """Acts as the operator role of each account, assumed from their profile."""

    def __init__(self, names: Names, open_profile: Callable[[], Profile]) -> None:
        self._names, self._open_profile = names, open_profile
        self._operator = cache(self._open)
        self._enrolment = cache(lambda agent: read_enrolment(self.evidence(), names, agent))
        self._stopping = False

    @cached_property
    def _profile(self) -> Profile:
        profile = self._open_profile()
        profile.announce()
        return profile

    def _open(self, account: str) -> Session:
        role, profile = operator_role(account), self._profile

        def assume() -> Any:
            # CloudTrail shows the session's name, so it is the person's own.
            name = profile.identity["Arn"].replace(":", "/").rpartition("/")[2]
            return profile.client("sts").assume_role(RoleArn=role, RoleSessionName=f"keel-{name}"[:64])

        fix = "Use a --profile whose role is among aws.operators in platform.yaml."
        session = role_session(self._names.aws, lambda: _assumed(role, assume, fix), pinned=False)
        session.events.register("before-call", self._refuse_write)
        return session

    def _refuse_write(self, model: Any, **_: Any) -> None:
        if not (self._stopping and model.name in _STOP_WRITES):
            self._profile.refuse_write(model)

    @property
    def origin(self) -> Mapping[str, str]:
        return {"actor": self._profile.identity["Arn"], "tier": self._profile.tier or "none"}

    def enrolment(self, agent: str) -> Enrolment:
        return self._enrolment(agent)

    def signer(self) -> Signer:
        return _kms_signer(self.evidence(), self._names.operator_key)

    def evidence(self) -> Session:
        return self._operator(self._names.aws.audit_account)

    def registry(self) -> Session:
        return self._operator(self._names.home_account)

    def model(self) -> Session:
        """The operator role has no model, so this is the person's own access."""
        return self._profile.session

    def runtime(self, place: Place) -> Session:
        return self._operator(place.account)

    def intend_change(self, place: Place) -> None:
        tier = self._names.platform.tier_of([place.environment])
        self._profile.require(tier, f"change {place.agent} in {place.environment}")

    def intend_stop(self) -> None:
        self._stopping = True


class Administrator(Person):
    """Has a profile in the audit account itself, and so reads the evidence without being an operator."""

    def evidence(self) -> Session:
        return self._profile.session

    @cached_property
    def _profile(self) -> Profile:
        """It was announced when its account was looked up."""
        return self._open_profile()
