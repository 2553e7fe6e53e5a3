"""An agent's stacks from a clone of its repository, so that no reach is applied before it is ruled."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

from keel_actions.agent.files import AgentFiles
from keel_actions.check.history import check_history
from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.git.repository import Repository
from keel_actions.infra.agent_stacks import Enrolled, agent_stacks
from keel_actions.infra.codes import INVENTORY_MISMATCH
from keel_actions.infra.stack import Stack
from keel_actions.policy.platform import Platform


def ruled_stacks(platform: Platform, fleet: Mapping[str, Enrolled], clone: Path, today: date) -> list[Stack]:
    """From the default branch, never the working tree."""
    if not clone.is_dir():
        raise USAGE.error(f"There is no folder {clone}.", "Give --agent a clone of the agent's repository.")
    repository = Repository.holding(clone)
    tree = repository.tree(repository.default_branch())
    manifest = AgentFiles(tree).required_manifest()
    if manifest.name not in fleet:
        message = f"The inventory has no agent {manifest.name}."
        raise INVENTORY_MISMATCH.error(
            message, f"Add fleet/{manifest.name}.yaml, as docs/maintainers.md shows."
        )
    enrolled = fleet[manifest.name]
    _refuse_stranger(repository, enrolled)
    stacks = agent_stacks(platform, enrolled, manifest)
    # A new agent has no rulings yet, and needs its roles for the pull request that brings the first.
    if not any(manifest.seats.values()) and stacks == agent_stacks(platform, enrolled, None):
        return stacks
    checked = check_history(repository, None, str(tree.commit), platform, today=today)
    if blocking := checked.report.blocking:
        raise KeelError(*blocking)
    return stacks


def _refuse_stranger(repository: Repository, enrolled: Enrolled) -> None:
    """Any repository can put this agent's name in its manifest, and rule on that with its own keys."""
    origin = repository.run("config", "--get", "remote.origin.url", check=False).stdout.decode(
        errors="replace"
    )
    path = origin.strip().lower().removesuffix("/").removesuffix(".git").replace(":", "/")
    if not path.endswith(f"/{enrolled.repository.lower()}"):
        raise INVENTORY_MISMATCH.error(
            f"The origin of {repository.root} is not {enrolled.repository}, which the inventory names.",
            f"Clone it afresh: gh repo clone {enrolled.repository}",
            path=f"fleet/{enrolled.name}.yaml",
        )
