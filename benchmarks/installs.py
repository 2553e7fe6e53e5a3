"""Keel and its peers, each from its lock, in an environment of its own under the cache folder."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from keel_actions.core.digests import digest_of
from keel_actions.core.files import cached_folder
from scripts.tools import ROOT, from_conda_forge

PEERS = ROOT / "benchmarks" / "peers"
# Not the project's environment.
PYTHON = Path(sys.executable).resolve()
UV = find_uv_bin()
LOCKED = ("--require-hashes", "--no-deps", "--only-binary", ":all:", "--requirement")

_NODE = "nodejs=24.16"


def _uv(*arguments: str | Path) -> None:
    subprocess.run([UV, "--quiet", "--no-config", *arguments], check=True)


def _environment(lock: Path) -> Path:
    def fill(folder: Path) -> None:
        print(f"installing {lock.name}", file=sys.stderr)
        _uv("venv", "--relocatable", "--python", PYTHON, folder)
        _uv("pip", "install", "--compile-bytecode", "--python", folder, *LOCKED, lock)

    return cached_folder("bench", f"{lock.stem}-{digest_of(bytes(PYTHON) + lock.read_bytes())[:16]}", fill)


def peer(name: str) -> Path:
    """Its bin folder."""
    return _environment(PEERS / f"{name}.txt") / "bin"


def keel() -> Path:
    return _environment(ROOT / "requirements" / "fleet.txt") / "bin" / "keel"


def install_keel() -> None:
    """From a wheel of the working tree, as users have it."""
    with tempfile.TemporaryDirectory() as dist:
        build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", dist]
        subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
        options = ("--no-cache", "--no-deps", "--reinstall", "--compile-bytecode")
        _uv("pip", "install", *options, "--python", keel().parents[1], *Path(dist).glob("*.whl"))


def promptfoo() -> list[Path]:
    """Its command. No package's install script is run."""
    source = PEERS / "promptfoo"

    def fill_node(folder: Path) -> None:
        from_conda_forge([_NODE], folder / "node")
        if not (folder / "node").exists():
            raise SystemExit(f"promptfoo needs {_NODE} from conda-forge: install micromamba or conda.")

    def fill(folder: Path) -> None:
        print("installing promptfoo", file=sys.stderr)
        shutil.copytree(source, folder, dirs_exist_ok=True)
        npm = [node, node.with_name("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(npm, cwd=folder, check=True)

    node = cached_folder("bench", _NODE.replace("=", "-"), fill_node) / "node/bin/node"
    key = f"promptfoo-{digest_of((source / 'package-lock.json').read_bytes())[:16]}"
    return [node, cached_folder("bench", key, fill) / "node_modules/.bin/promptfoo"]


def titled(name: str) -> str:
    """With its locked version."""
    if name == "promptfoo":
        return f"{name} {json.loads((PEERS / name / 'package.json').read_bytes())['dependencies'][name]}"
    return " ".join(re.findall(rf"^({name})==(\S+)", (PEERS / f"{name}.txt").read_text(), re.MULTILINE)[0])
