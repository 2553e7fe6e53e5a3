"""Makes a copy of the platform repository an organisation's own."""

import re
from pathlib import Path

from keel_actions.core.codes import USAGE
from keel_actions.core.documents import load_yaml
from keel_actions.core.files import replace_file
from keel_actions.core.parsing import decoded
from keel_actions.core.text import shown
from keel_actions.policy.platform import Platform, Stage, load_platform

PLATFORM_FILE = "platform.yaml"
UNADOPTED = "platform/keel"

# What agents and their editors are pointed at. Keel's own code and tests keep the made-up name.
_POINTING = ("template-repo", "examples", ".github")


def _with_value(text: str, key: str, value: str) -> str:
    """By line, so that the file keeps its comments."""
    return re.sub(rf"""(?m)^(["']?{key}["']?[ \t]*:[ \t]*)[^\s#]+""", rf"\g<1>{value}", text, count=1)


def adopt(root: Path, repository: str, stage: Stage | None) -> tuple[list[str], Platform]:
    """The changed paths and the new policy. platform.yaml goes last, so a rerun finishes a killed run."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*/[A-Za-z0-9_.-]+", repository) or repository.endswith(
        ".git"
    ):
        raise USAGE.error(
            f"--repo cannot be {shown(repository)}.", "Write it as ORG/NAME, such as acme/keel."
        )
    policy = root / PLATFORM_FILE
    platform = load_platform(policy)
    stage = stage or (Stage.CHECK if platform.repository == UNADOPTED else platform.stage)
    text = decoded(PLATFORM_FILE, policy.read_bytes())
    edited = _with_value(_with_value(text, "repository", repository), "stage", stage).encode()
    result = load_yaml(Platform, PLATFORM_FILE, edited, mentions=200)
    if (result.repository, result.stage) != (repository, stage):
        raise USAGE.error(
            "Keel cannot find the lines to change in platform.yaml.",
            "Write `repository: ORG/NAME` and `stage: STAGE` each on a line of its own.",
        )
    old = re.compile(rb"(?<![\w.-])" + re.escape(f"{platform.repository}/".encode()))
    files = sorted(path for folder in _POINTING for path in (root / folder).rglob("*") if path.is_file())
    wanted = {path: old.sub(f"{repository}/".encode(), path.read_bytes()) for path in files}
    changed = {path: data for path, data in {**wanted, policy: edited}.items() if data != path.read_bytes()}
    for path, data in changed.items():
        replace_file(path, data, mode=path.stat().st_mode & 0o777, durable=False)
    return [path.relative_to(root).as_posix() for path in changed], result
