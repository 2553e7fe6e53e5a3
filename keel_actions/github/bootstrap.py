"""What every action starts: `python3 -I bootstrap.py ACTION`. Standard library only.

It makes a private virtual environment from one hash-locked group, and goes on inside it. No installer and
no interpreter is started in the caller's checkout, or with settings that could point into it.
"""

import hashlib
import os
import sys
import tempfile
import venv
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
GROUP_VARIABLE = "KEEL_ACTION_GROUP"

# These say only where wheels come from, and the hashes hold whatever the source.
_SOURCE_SETTINGS = {
    *("PIP_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_CERT"),
    *("UV_DEFAULT_INDEX", "UV_FIND_LINKS", "UV_OFFLINE", "UV_SYSTEM_CERTS"),
}
_LOCKED_WHEELS = ("--quiet", "--require-hashes", "--no-deps", "--only-binary", ":all:", "--requirement")
_UNMEASURED = 3


def _without_python_settings(environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if name in _SOURCE_SETTINGS or not name.startswith(("PYTHON", "PIP_", "UV_", "VIRTUAL_ENV"))
    }


def _lock(group: str) -> Path:
    return ROOT / "requirements" / f"{group}.txt"


def _install(group: str, folder: Path, environ: Mapping[str, str]) -> None:
    """pip fetches uv alone: it takes longer over one large index page than uv does over a whole group."""
    from keel_actions.core.programs import run_program

    venv.create(folder, symlinks=True)
    runners_python = (folder / "bin" / "python").resolve()
    with tempfile.TemporaryDirectory(prefix="keel-") as name:
        scratch = Path(name)
        pip = ["-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-cache-dir", "--no-user"]
        run_program(
            [runners_python, *pip, "--target", scratch, *_LOCKED_WHEELS, _lock("installer")],
            cwd=scratch,
            env=environ,
        )
        uv = ["pip", "install", "--no-config", "--no-cache", "--python", str(folder)]
        run_program([scratch / "bin" / "uv", *uv, *_LOCKED_WHEELS, _lock(group)], cwd=scratch, env=environ)


def enter(group: str, action: str) -> NoReturn:
    """Become a process that runs the action with this group's packages."""
    from keel_actions.core.files import cached_folder

    environ = _without_python_settings(os.environ)
    key = hashlib.sha256(f"{sys.base_prefix} {sys.version}".encode() + _lock(group).read_bytes()).hexdigest()
    folder = cached_folder("actions", f"{group}-{key[:16]}", lambda draft: _install(group, draft, environ))
    python = str(folder / "bin" / "python")
    # As variables, so that they also bind any Python that the verb starts in the checkout.
    environ |= {"PYTHONPATH": str(ROOT), "PYTHONSAFEPATH": "1", GROUP_VARIABLE: group}
    os.execve(python, [python, "-m", "keel_actions.cli.action", action], environ)


def _likely_group(action: str, environ: Mapping[str, str]) -> str:
    """Any group can decide the step. One that needs another enters that, at the cost of a second install."""
    if action == "eval-gate":
        return "url" if environ.get("KEEL_INPUT_URL") else "release"
    if action == "build-sign":
        return "build" if environ.get("KEEL_INPUT_STEP") == "build" else "release"
    return "release" if action == "deploy" else "check"


def main(action: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        print("::error::Keel needs Python 3.11 or later as python3. Use `runs-on: ubuntu-24.04`.")
        return _UNMEASURED
    sys.path.insert(0, str(ROOT))
    from keel_actions.core.findings import KeelError

    try:
        enter(_likely_group(action, os.environ), action)
    except (KeelError, OSError) as error:
        from keel_actions.core.report import Report
        from keel_actions.github.codes import SET_UP_FAILED
        from keel_actions.github.runner import publish

        finding = SET_UP_FAILED.finding(
            f"Keel's own packages could not be installed: {error}",
            "Run the job again. For a mirror of the package index, set PIP_INDEX_URL and UV_DEFAULT_INDEX.",
        )
        publish(Report(action, [finding]), None, os.environ, sys.stdout)
        return _UNMEASURED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
