"""The files that a new agent starts with."""

import json
import re
from pathlib import Path

from keel_actions.core.codes import USAGE
from keel_actions.core.files import shipped
from keel_actions.core.text import listed, shown
from keel_actions.policy.platform import Platform

Files = dict[str, bytes]

_TEMPLATE_PLATFORM = b"platform/keel/"
_MAX_NAME = 30
# The rest of the template is the rights desk itself.
_FOR_ANY_AGENT = (".git", "manifest.", "requirements.", "rules/", "seats.", "thresholds.")
_OWN_AGENT = """entrypoint: {entrypoint}

# env: {{ORDERS_TABLE: orders}}
# secrets: {{API_TOKEN: my-agent/api-token}}
# access:
#   read:
#     dynamodb: [orders]
#     s3: [my-bucket/policies/]
#     http: [https://api.example.com/v1]

"""


def agent_name(given: str | None, folder: Path) -> str:
    """The given name, which must be usable as it is, or the nearest one to the folder's."""
    words = re.findall("[a-z0-9]+", (given or folder.name).lower())
    usable = "-".join(words).lstrip("0123456789-")[:_MAX_NAME].rstrip("-") or "agent"
    if given is not None and not re.fullmatch(f"[a-z][a-z0-9-]{{0,{_MAX_NAME - 1}}}", given):
        raise USAGE.error(
            f"An agent cannot be named {shown(given)}.",
            f"Use up to {_MAX_NAME} lower-case letters, digits and hyphens, as in: --name {usable}",
        )
    return given or usable


def template_files() -> Files:
    return _files_under(shipped("template-repo"))


def adoption_files(entrypoint: str) -> Files:
    """What an agent with code of its own needs from the template."""
    files = {path: data for path, data in template_files().items() if path.startswith(_FOR_ANY_AGENT)}
    manifest = re.sub("(?m)^description:.*\n", "", files["manifest.yaml"].decode())
    manifest = manifest.replace("model:\n", _OWN_AGENT.format(entrypoint=entrypoint) + "model:\n", 1)
    return {**files, **_files_under(Path(__file__).parent / "adopted"), "manifest.yaml": manifest.encode()}


def example_files(example: str) -> Files:
    known = sorted(path.name for path in shipped("examples").iterdir() if path.is_dir())
    if example not in known:
        raise USAGE.error(f"There is no example {shown(example)}.", f"Choose {listed(known, 'or')}.")
    return _files_under(shipped("examples") / example)


def starting_files(example: str | None) -> Files:
    overlay = example_files(example) if example else {}
    # An example with a manifest is another agent, and no variant of the rights desk.
    return (adoption_files("") if "manifest.yaml" in overlay else template_files()) | overlay


def personalised(files: Files, name: str, platform: Platform) -> Files:
    """With the agent's name, and with this organisation's copy of the platform and its approved pins."""
    repository = f"{platform.repository}/".encode()
    files = {path: data.replace(_TEMPLATE_PLATFORM, repository) for path, data in files.items()}
    if "README.md" in files:
        files["README.md"] = re.sub(b"^# .*", f"# {name}".encode(), files["README.md"])
    spelt = json.dumps(name) if name in ("null", "true", "false") else name
    manifest = re.sub("(?m)^name: .*", f"name: {spelt}", files["manifest.yaml"].decode())
    for field, pin in _pins(platform).items():
        lines = "".join(f"  {key}: {value}\n" for key, value in pin.items() if value)
        manifest = re.sub(f"(?m)^{field}:\n(?:  .*\n)+", f"{field}:\n{lines}".replace("\\", r"\\"), manifest)
    return {**files, "manifest.yaml": manifest.encode()}


def _pins(platform: Platform) -> dict[str, dict[str, str]]:
    """The first of each that the platform is not phasing out."""
    pins = {}
    if model := min(platform.models, key=lambda each: each.successor is not None, default=None):
        home = platform.aws.region if platform.aws else ""
        region = home if home in model.regions else next(iter(model.regions), home)
        pins["model"] = {"id": model.id, "region": region, "profile": next(iter(model.profiles), "")}
    if guardrail := min(platform.guardrails, key=lambda each: each.until is not None, default=None):
        pins["guardrail"] = {"id": guardrail.id, "version": json.dumps(guardrail.version)}
    return pins


def _files_under(root: Path) -> Files:
    # pip compiles every .py file of a wheel, the template's too.
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
