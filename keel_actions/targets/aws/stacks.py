"""What the platform's stacks say of an agent. They, not the agent's repository, are the authority."""

from collections.abc import Mapping
from dataclasses import dataclass

from botocore.exceptions import ClientError

from keel_actions.core.findings import KeelError
from keel_actions.targets.aws.codes import NOT_ENROLLED
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.names import Names
from keel_actions.targets.aws.sessions import Session

APPLY = (
    "Ask a maintainer to run `keel fleet onboard` or `keel platform apply --agent DIR`; then run this again."
)
_SETTLED = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"}


@dataclass(frozen=True)
class Stack:
    status: str
    outputs: Mapping[str, str]

    @property
    def settled(self) -> bool:
        return self.status in _SETTLED


@dataclass(frozen=True)
class Enrolment:
    repository_id: str
    default_branch: str
    environments: tuple[str, ...]
    security_holder: str


def not_enrolled(what: str) -> KeelError:
    return NOT_ENROLLED.error(f"There is no {what}.", f"Check the name. {APPLY}")


def read_stack(session: Session, name: str) -> Stack | None:
    """None if there is none, or if it has yet to make its outputs."""
    with calling_aws(f"read the stack {name}"):
        try:
            (stack,) = session.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        except ClientError as error:
            # CloudFormation has no error code for an absent stack.
            if "does not exist" in str(error):
                return None
            raise
    outputs = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", ())}
    return Stack(stack["StackStatus"], outputs) if outputs else None


def read_enrolment(session: Session, names: Names, agent: str) -> Enrolment:
    stack = read_stack(session, names.evidence_stack(agent))
    if stack is None:
        raise not_enrolled(f"agent {agent} on AWS")
    outputs = stack.outputs
    return Enrolment(
        outputs["RepositoryId"],
        outputs["DefaultBranch"],
        tuple(outputs["Environments"].split(",")),
        outputs["SecurityHolder"],
    )
