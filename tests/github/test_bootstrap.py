"""The bootstrap as a runner starts it, from an empty cache."""

import os
import subprocess

import pytest

from tests.rig.act import base_python, offline_installers, wheels
from tests.rig.github import read_outputs
from tests.support.cli import ROOT

PLANTED = "import pathlib; pathlib.Path({marker!r}).touch(); raise SystemExit(0)\n"
MODULES = ("sitecustomize", "usercustomize", "pip", "venv", "yaml", "json", "keel_actions", "pydantic")


def bootstrap(folder, workspace, command, **environ):
    files = {name: str(folder / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV")}
    return subprocess.run(
        [base_python(), "-I", ROOT / "keel_actions/github/bootstrap.py", "keel"],
        cwd=workspace,
        env={
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": str(workspace),
            "KEEL_INPUT_COMMAND": command,
            **files,
            **environ,
        },
        capture_output=True,
        text=True,
    )


def test_the_check_is_small_and_obeys_nothing_in_the_checkout(tmp_path, ruled):
    marker, home = tmp_path / "obeyed", tmp_path / "home"
    home.mkdir()
    for module in MODULES:
        ruled.write(f"{module}.py", PLANTED.format(marker=str(marker)))
    ruled.write("pip.conf", "[install]\ndry-run = true\n")
    ruled.write("uv.toml", "this is not TOML")
    ruled.write(".python-version", "2.7\n")
    ruled.commit()
    pointers = {"PYTHONPATH": ".", "PIP_CONFIG_FILE": "pip.conf", "UV_CONFIG_FILE": "uv.toml"}

    done = bootstrap(
        home,
        ruled.root,
        "check --base HEAD~ --head HEAD",
        **{name: str(ruled.root / path) for name, path in pointers.items()},
        **offline_installers(wheels()),
    )

    assert (done.returncode, marker.exists()) == (1, False), done.stdout + done.stderr
    assert "sitecustomize.py" in (home / "GITHUB_STEP_SUMMARY").read_text()
    assert ruled.git("status", "--porcelain", "--ignored") == ""
    assert not (home / "GITHUB_ENV").exists()
    left = sum(file.lstat().st_size for file in home.rglob("*"))
    assert 10_000_000 < left < 40_000_000


@pytest.mark.parametrize("served", ["nothing", "a changed wheel"])
def test_packages_that_are_not_the_locked_ones_are_unmeasured(tmp_path, served):
    source = tmp_path / "wheels"
    source.mkdir()
    if served == "a changed wheel":
        for wheel in wheels().iterdir():
            (source / wheel.name).symlink_to(wheel)
        (changed,) = source.glob("packaging-*")
        data = changed.read_bytes()
        changed.unlink()
        changed.write_bytes(data[:10] + bytes([data[10] ^ 2]) + data[11:])

    done = bootstrap(tmp_path, tmp_path, "check", **offline_installers(source))

    assert (done.returncode, done.stderr) == (3, "")
    assert read_outputs(tmp_path / "GITHUB_OUTPUT") == {"verdict": "UNMEASURED"}
    assert "could not be installed" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    assert list((tmp_path / ".cache/keel/actions").iterdir()) == []
