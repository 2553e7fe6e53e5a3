"""Installs into .tools the programs that some tests need, where this machine has a way to get them.

What it cannot get it names, and goes on: those tests then skip, or fail in CI.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
CONDA_FORGE = {
    "act": "act=0.2.87",
    "actionlint": "actionlint=1.7.12",
    "bwrap": "bubblewrap",
    "cosign": "cosign=3.0",
    "llama-server": "llama.cpp",
    "npm": "nodejs>=20",
}
# Large, so installed only when named on the command line.
ON_REQUEST = {"llama-server"}
LINUX_ONLY = {"bwrap"}


def missing() -> list[str]:
    unwanted = (ON_REQUEST - set(sys.argv[1:])) | (set() if sys.platform == "linux" else LINUX_ONLY)
    return [name for name in CONDA_FORGE if name not in unwanted and not shutil.which(name)]


def run(*command: str | Path, cwd: str | Path | None = None) -> bool:
    return subprocess.run(command, cwd=cwd, check=False).returncode == 0


def from_conda_forge(packages: list[str], prefix: Path = TOOLS) -> None:
    # GitHub's runners name their conda by this variable.
    clients = ("micromamba", "mamba", "conda", f"{os.environ.get('CONDA', '')}/bin/conda")
    if client := next(filter(None, map(shutil.which, clients)), None):
        verb = "install" if (prefix / "conda-meta").is_dir() else "create"
        options = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")
        run(client, verb, *options, "--prefix", prefix, *packages)


def bubblewrap_from_debian() -> None:
    """Unpacked rather than installed, which needs no root."""
    with tempfile.TemporaryDirectory() as scratch:
        if run("apt-get", "download", "--quiet", "bubblewrap", cwd=scratch):
            run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), scratch)
            (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(scratch, "usr/bin/bwrap"), TOOLS / "bin")


def chromium_from_debian() -> None:
    """conda-forge has none, and it needs too many libraries to be unpacked."""
    if run("apt-get", "update", "--quiet"):
        run("apt-get", "install", "--quiet", "--yes", "--no-install-recommends", "chromium")


def npm_packages() -> None:
    for lock in ROOT.glob("tests/rig/*/package-lock.json"):
        installed = lock.with_name("node_modules") / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=lock.parent)


def main() -> None:
    os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if programs := missing():
        from_conda_forge([CONDA_FORGE[name] for name in programs])
    if "bwrap" in missing() and shutil.which("apt-get"):
        bubblewrap_from_debian()
    if not shutil.which("chromium") and shutil.which("apt-get") and os.geteuid() == 0:
        chromium_from_debian()
    if not shutil.which("chromium"):
        print("Not installed: chromium. Install it with your system's package manager.")
    if shutil.which("npm"):
        npm_packages()
    if programs := missing():
        print(f"Not installed: {', '.join(programs)}. With micromamba or conda, `make tools` fetches them.")


if __name__ == "__main__":
    main()
