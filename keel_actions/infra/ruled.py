"""An agent's stacks from a clone of its repository, so that no reach is applied before it is ruled."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from keel_actions.agent.files import AgentFiles
from keel_actions.check.change import Vouch
from keel_actions.check.codes import HISTORY_BEHIND
from keel_actions.check.history import check_history
from keel_actions.check.trust import vouch_by
from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.git.repository import Repository
from keel_actions.github.people import People
from keel_actions.infra.agent_stacks import Enrolled, agent_stacks
from keel_actions.infra.codes import INVENTORY_MISMATCH, SETUP_UNSEEN
from keel_actions.infra.stack import Stack
from keel_actions.policy.platform import Platform


def ruled_stacks(
    platform: Platform,
    fleet: Mapping[str, Enrolled],
    clone: Path,
    today: date,
    last_shipped: Callable[[str], str | None],
    environ: Mapping[str, str],
) -> list[Stack]:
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
    # In a repository that was pushed and not cloned, git's default is the local branch, which a fetch leaves.
    if fetched := repository.find_commit(f"refs/remotes/origin/{enrolled.default_branch}"):
        tree = repository.tree(fetched)
        manifest = AgentFiles(tree).required_manifest()
    stacks = agent_stacks(platform, enrolled, manifest)
    # A new agent has no rulings yet, and needs its roles for the pull request that brings the first.
    if not any(manifest.seats.values()) and stacks == agent_stacks(platform, enrolled, None):
        return stacks
    # From the last release, so that a rewritten history cannot bring keys of its own.
    shipped, vouch = last_shipped(enrolled.name), _vouch(enrolled, environ)
    checked = check_history(repository, shipped, str(tree.commit), platform, today=today, vouch=vouch)
    if blocking := checked.report.blocking:
        # The check's own advice is for the team.
        fetch = (
            f"Run `git fetch` in {clone}. If that is not enough, the history was rewritten: tell the team."
        )
        raise KeelError(
            *(replace(each, fix=fetch) if each.code == HISTORY_BEHIND.name else each for each in blocking)
        )
    return stacks


def _vouch(enrolled: Enrolled, environ: Mapping[str, str]) -> Vouch:
    """A login is only a word in the change, so its key is looked up on GitHub."""

    def people() -> People:
        if people := People.of_person(environ, enrolled.repository):
            return people
        raise SETUP_UNSEEN.error(
            f"With no token, Keel could not ask GitHub whose keys first filled the seats of {enrolled.name}.",
            "Run this, and then the command again:\n  export GH_TOKEN=$(gh auth token)",
        )

    return vouch_by(
        lambda login: people().published_signing_keys(login),
        lambda login: people().can_write(login),
        lambda: enrolled.security_holder,
    )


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
