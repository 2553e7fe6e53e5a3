"""What an agent's first release in Actions asks about its people: GitHub, and the platform's inventory."""

from contextlib import closing, contextmanager
from itertools import pairwise
from unittest import mock

import yaml

from keel_actions.agent.files import AgentFiles
from keel_actions.core.files import PACKAGE
from keel_actions.core.seat import Seat
from keel_actions.git.repository import Repository
from tests.rig.github import REPOSITORY, REPOSITORY_ID, GitHub


@contextmanager
def vouched_for(rig, root):
    """Gives the variables that lead a job to a GitHub which knows everyone in the repository's seats.keys."""
    tree = Repository.holding(root).working_tree()
    manifest = AgentFiles(tree).required_manifest()
    enrolment = {
        "name": manifest.name,
        "repository": REPOSITORY,
        "repository_id": REPOSITORY_ID,
        "security_holder": next(iter(manifest.seats.get(Seat.SECURITY, ())), "nobody"),
    }
    (rig.folder / "fleet").mkdir(exist_ok=True)
    (rig.folder / "fleet" / f"{manifest.name}.yaml").write_text(yaml.safe_dump(enrolment))
    with (
        closing(GitHub()) as github,
        mock.patch("keel_actions.cli.holders.PACKAGE", rig.folder / PACKAGE.name),
    ):
        for words in map(str.split, (tree.read("seats.keys") or b"").decode().splitlines()):
            for kind, key in pairwise(words):
                if key.startswith("AAAA"):
                    github.keys.setdefault(words[0], []).append(f"{kind} {key}")
                    github.permissions[words[0]] = "write"
        yield github.environ
