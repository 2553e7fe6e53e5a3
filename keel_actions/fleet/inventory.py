"""fleet/NAME.yaml: binds an agent's name to one repository and to the environments that it may use."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.model import Model, OneOrMany, Slug
from keel_actions.core.seat import Login
from keel_actions.policy.aws import Branch, RepositoryId

FLEET_FOLDER = "fleet"


class Enrolment(Model):
    format: Literal[1] = 1
    name: Slug = Field(description="The agent's name, which is also the file's.")
    repository: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+/[A-Za-z0-9_.-]+$")] = Field(
        description="As ORG/NAME."
    )
    repository_id: RepositoryId | None = Field(
        None, description="GitHub's id, which outlasts a rename. The agent gets no role until it is set."
    )
    default_branch: Branch = "main"
    environments: Annotated[tuple[Slug, ...], OneOrMany, Field(min_length=1)] = ("development",)
    security_holder: Login = Field(description="Who may fill the security seat first.")
    retire: bool = Field(False, description="Propose its retirement to the team, in a pull request.")


def read_enrolment(path: str, data: bytes) -> Enrolment:
    enrolment = load_yaml(Enrolment, path, data)
    if Path(path).stem != enrolment.name:
        message = f"This file enrols {enrolment.name}."
        raise FILE_INVALID.error(message, f"Rename it to {enrolment.name}.yaml, or mend `name`.", path=path)
    return enrolment


def load_fleet(root: Path) -> dict[str, Enrolment]:
    """Every agent that the platform repository at `root` enrols, by name."""
    fleet: dict[str, Enrolment] = {}
    first: dict[str, str] = {}
    problems: list[Finding] = []
    for file in sorted((root / FLEET_FOLDER).glob("*.[yY]*[mM][lL]")):
        path = f"{FLEET_FOLDER}/{file.name}"
        try:
            enrolment = read_enrolment(path, file.read_bytes())
        except KeelError as error:
            problems.extend(error.findings)
            continue
        fleet[enrolment.name] = enrolment
        claims = [f"name {enrolment.name}", f"repository {enrolment.repository.lower()}"]
        if enrolment.repository_id:
            claims.append(f"repository id {enrolment.repository_id}")
        for claim in claims:
            if first.setdefault(claim, path) != path:
                fix = "Give each agent one file and a repository of its own."
                problems.append(
                    FILE_INVALID.finding(f"The {claim} is also in {first[claim]}.", fix, path=path)
                )
    if problems:
        raise KeelError(*problems)
    return fleet
