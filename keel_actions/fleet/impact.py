"""Who a release of the platform would break."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keel_actions.agent.manifest import Rollout
from keel_actions.check.change import is_unseated
from keel_actions.check.contents import check_contents, files_of
from keel_actions.core.failures import explain
from keel_actions.core.findings import Finding
from keel_actions.core.programs import run_program
from keel_actions.core.report import Report
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.round import Round
from keel_actions.fleet.stewards import POLICY
from keel_actions.git.repository import Repository
from keel_actions.seats.snapshot import Snapshot

BREAKS, FAILS_ALREADY, UNKNOWN = "would break", "fails already", "unknown"

_RED = b'"verdict": "RED"'


@contextmanager
def _unpacked(own: Repository, commit: str | None) -> Iterator[Path | None]:
    with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
        if commit:
            own.run("read-tree", commit)
            own.run("checkout-index", "--all", f"--prefix={scratch}/")
        yield Path(scratch) if commit else None


def _fails_under(release: Path, clone: Repository, tip: str) -> bool:
    """By the released code itself, since new code can break an agent as a new policy can."""
    environ = {
        name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "ACTIONS_"))
    }
    check = ["check", f"--base={tip}", f"--head={tip}", f"--platform={release / POLICY}", "--json"]
    environ["PYTHONPATH"] = os.pathsep.join(filter(None, (str(release), environ.get("PYTHONPATH"))))
    done = run_program(
        [sys.executable, "-P", "-m", "keel_actions", *check], cwd=clone.root, env=environ, check=False
    )
    return _RED in done.stdout


def _impact(fleet: Round, agent: Enrolment, release: Path | None) -> tuple[str, Finding] | None:
    remote = fleet.remote(agent)
    if not (refs := remote.refs()):
        return None
    tip = remote.tip(refs, agent.default_branch)
    with remote.cloned(tip) as clone:
        tree = clone.tree(tip)
        head = Snapshot(files_of(tree, []))
        if (is_unseated(tree) and head.files.manifest) or head.manifest.rollout is Rollout.RETIRED:
            return None
        tier = fleet.platform.tier_of(head.manifest.environments)
        blocking = Report("", check_contents(head, fleet.platform, tier, fleet.today).findings, tier).blocking
        if not blocking:
            return None
        return FAILS_ALREADY if release is None or _fails_under(release, clone, tip) else BREAKS, blocking[0]


def impacts(fleet: Round, own: Repository, released: str | None) -> Iterator[tuple[Enrolment, str, Finding]]:
    """Each agent whose default branch does not pass the running check, with the first cause."""
    with _unpacked(own, released) as release:
        for agent in fleet.in_service():
            try:
                impact = _impact(fleet, agent, release)
            except Exception as error:
                impact = UNKNOWN, explain(error)[0]
            if impact:
                yield agent, *impact
