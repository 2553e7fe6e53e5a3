"""The files that a new agent starts with."""

import re
from pathlib import Path

from keel_actions.core.codes import USAGE
from keel_actions.core.files import shipped
from keel_actions.core.text import listed, shown
from keel_actions.policy.platform import Platform

_TEMPLATE_PLATFORM = b"platform/keel/"
_MAX_NAME = 30


def agent_name(given: str | None, folder: Path) -> str:
    """The given name, which must be usable as it is, or the nearest one to the folder's."""
    words = re.findall("[a-z0-9]+", (given or folder.name).lower())
    usable = "-".join(words).lstrip("0123456789-")[:_MAX_NAME].rstrip("-") or "agent"
    if given is not None and given != usable:
        raise USAGE.error(
            f"An agent cannot be named {shown(given)}.",
            f"Use up to {_MAX_NAME} lower-case letters, digits and hyphens, as in: --name {usable}",
        )
    return usable


def template_files() -> dict[str, bytes]:
    return _files_under(shipped("template-repo"))


def example_files(example: str) -> dict[str, bytes]:
    known = sorted(path.name for path in shipped("examples").iterdir() if path.is_dir())
    if example not in known:
        raise USAGE.error(f"There is no example {shown(example)}.", f"Choose {listed(known, 'or')}.")
    return _files_under(shipped("examples") / example)


def personalised(files: dict[str, bytes], name: str, platform: Platform) -> dict[str, bytes]:
    """With the agent's name, and pointing at this organisation's copy of the platform."""
    repository = f"{platform.repository}/".encode()
    files = {path: data.replace(_TEMPLATE_PLATFORM, repository) for path, data in files.items()}
    for path, start in (("manifest.yaml", "name: "), ("README.md", "# ")):
        if path in files:
            files[path] = re.sub(f"(?m)^{start}.*".encode(), f"{start}{name}".encode(), files[path], count=1)
    return files


def _files_under(root: Path) -> dict[str, bytes]:
    # pip compiles every .py file of a wheel, the template's too.
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
