"""The platform repository's own workflows as an actor. IAM admits them from its default branch only."""

from keel_actions.bundle.signatures import Signer
from keel_actions.targets.aws.actors import Workflow
from keel_actions.targets.aws.codes import AWS_DENIED
from keel_actions.targets.aws.names import Names, Place, operator_role, platform_role
from keel_actions.targets.aws.oidc import Job
from keel_actions.targets.aws.sessions import Session


class PlatformWorkflow(Workflow):
    """It signs in as agent.yml does, and takes the operator role of each account, as a person does."""

    def __init__(self, names: Names, job: Job) -> None:
        super().__init__(names, "the platform", job)

    def signer(self) -> Signer:
        from keel_actions.targets.aws.kms import kms_signer

        return kms_signer(self.evidence().client("kms"), self._names.operator_key)

    def evidence(self) -> Session:
        return self._session(operator_role(self._names.aws.audit_account))

    def registry(self) -> Session:
        return self._session(operator_role(self._names.home_account))

    def model(self) -> Session:
        raise AWS_DENIED.error(
            "The platform's workflows call no model.", "Run this in the agent's repository."
        )

    def runtime(self, place: Place) -> Session:
        return self._session(operator_role(place.account))

    def stacks(self) -> dict[str, Session]:
        """By account. Only fleet.yml can assume these, and they change agents' stacks alone."""
        accounts = (self._names.aws.audit_account, *self._names.accounts)
        return {account: self._session(platform_role(account)) for account in accounts}

    def intend_change(self, place: Place) -> None:
        """A workflow has no tier to guard against a slip of the hand."""

    def intend_stop(self) -> None:
        """As for any change."""
