"""Installs Checkov on first use, and asks it."""

import json
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keel_actions.baselines.catalog import policy_error
from keel_actions.core.digests import digest_of
from keel_actions.core.files import cached_folder, shipped
from keel_actions.core.programs import run_program
from keel_actions.core.progress import Progress
from keel_actions.policy.baselines import Item

# An item's id, a resource type and the resource's properties.
Question = tuple[str, str, dict[str, Any]]

DRIVER = Path(__file__).with_name("driver.py")
_RULE = {"id", "types", "checkov", "fails_when", "unless"}


def _lock() -> Path:
    return shipped("requirements") / "checkov.txt"


def installed(progress: Progress) -> Path:
    def install(folder: Path) -> None:
        progress.step("installing Checkov, once")
        installer = ["uv", "pip", "install", "--python", sys.executable]
        locked = ["--require-hashes", "--no-deps", "--only-binary", ":all:", "-r", str(_lock())]
        # In the empty folder, so that no uv.toml of the team's has a say.
        run_program([sys.executable, "-P", "-m", *installer, *locked, "--target", folder], cwd=folder)

    machine = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    return cached_folder("checkov", f"{machine}-{digest_of(_lock().read_bytes())[:16]}", install)


def ask(items: Sequence[Item], questions: Sequence[Question], progress: Progress) -> list[str]:
    """PASSED, FAILED, or why neither, for each question. The answers are kept; the questions are not."""
    if not questions:
        return []
    job = json.dumps({"items": [item.model_dump(include=_RULE) for item in items], "questions": questions})

    def run(folder: Path) -> None:
        command: list[str | Path] = [sys.executable, "-I", "-S", DRIVER, installed(progress)]
        with tempfile.TemporaryDirectory() as empty:
            done = run_program(command, cwd=Path(empty), stdin=job.encode(), env={"HOME": empty})
        if broken := json.loads(done.stdout).get("broken"):
            raise policy_error(f"The item {broken}.", "Correct it under baselines.items.")
        (folder / "answers.json").write_bytes(done.stdout)

    key = digest_of(_lock().read_bytes() + DRIVER.read_bytes() + job.encode())
    answers: list[str] = json.loads((cached_folder("baselines", key, run) / "answers.json").read_bytes())[
        "answers"
    ]
    return answers
