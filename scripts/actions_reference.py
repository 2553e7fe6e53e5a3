"""The reference at the end of docs/actions.md, made from the action files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "actions.md"
MARKER = "<!-- `make docs` writes the rest of this page from the action files. -->\n"


def _inputs(inputs: dict[str, Any]) -> Iterator[str]:
    yield "\n| Input | Default | Meaning |\n|---|---|---|"
    for name, each in inputs.items():
        default = f"`{each['default']}`" if "default" in each else "required" if each.get("required") else ""
        yield f"| `{name}` | {default} | {each['description']} |"


def _reference() -> Iterator[str]:
    workflow = yaml.load((ROOT / ".github/workflows/agent.yml").read_bytes(), yaml.BaseLoader)
    yield "\n### `platform/keel/.github/workflows/agent.yml@v1`"
    yield from _inputs(workflow["on"]["workflow_call"]["inputs"])
    for file in [*sorted(ROOT.glob("actions/*/action.yml")), ROOT / "action.yml"]:
        action = yaml.safe_load(file.read_bytes())
        yield f"\n### `{('platform/keel' / file.parent.relative_to(ROOT)).as_posix()}@v1`"
        yield f"\n{action['description']}"
        yield from _inputs(action["inputs"])
        yield "\n| Output | Meaning |\n|---|---|"
        yield from (f"| `{name}` | {each['description']} |" for name, each in action["outputs"].items())


def page() -> str:
    return PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER + "\n".join(_reference()) + "\n"
