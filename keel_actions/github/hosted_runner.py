"""Lets the box start on GitHub's Ubuntu runners, which have no bubblewrap and forbid user namespaces."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from keel_actions.core.programs import run_program

RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SUDO = ("sudo", "--non-interactive")


def _install_bubblewrap() -> None:
    install = [*_SUDO, "apt-get", "install", "--yes", "--no-install-recommends", "bubblewrap"]
    # The image's package lists are usually new enough, and updating them takes longer than the install.
    if run_program(install, check=False).returncode:
        run_program([*_SUDO, "apt-get", "update"])
        run_program(install)


def _restrict(value: int) -> None:
    run_program([*_SUDO, "sysctl", "--write", f"kernel.{RESTRICTION.name}={value}"])


@contextmanager
def box_allowed(environ: Mapping[str, str]) -> Iterator[None]:
    """Any other runner is somebody's machine: it is left alone, and with no box the eval is UNMEASURED."""
    hosted = (environ.get("RUNNER_ENVIRONMENT"), environ.get("RUNNER_OS")) == ("github-hosted", "Linux")
    if hosted and not shutil.which("bwrap"):
        _install_bubblewrap()
    restricted = hosted and RESTRICTION.exists() and RESTRICTION.read_text().strip() == "1"
    if restricted:
        _restrict(0)
    try:
        yield
    finally:
        if restricted:
            _restrict(1)
