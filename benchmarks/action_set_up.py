"""The platform-check action's set-up from empty caches, beside `pip install pydantic-evals`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = Path(sys.executable).resolve()
RUNS = 3


def keel(folder: Path) -> None:
    """Up to the action's first decision, which here is that it has no command."""
    environ = {**os.environ, "XDG_CACHE_HOME": str(folder), "GITHUB_WORKSPACE": str(folder)}
    command = [str(PYTHON), "-I", str(ROOT / "keel_actions/github/bootstrap.py"), "keel"]
    done = subprocess.run(command, env=environ, capture_output=True, text=True, check=False)
    if "The input command" not in done.stdout:
        raise SystemExit(done.stdout + done.stderr)


def peer(folder: Path) -> None:
    venv.create(folder, symlinks=True)
    pip = [str(PYTHON), "-m", "pip", "--python", str(folder), "install", "--no-cache-dir", "pydantic-evals"]
    subprocess.run(pip, capture_output=True, check=True)


def main() -> None:
    print(f"| Set-up | Seconds (median of {RUNS}) | MB left on disk |\n|---|---|---|")
    for name, install in (("platform-check", keel), ("pip install pydantic-evals", peer)):
        seconds, size = [], 0
        for _ in range(RUNS):
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                install(Path(folder))
                seconds.append(time.perf_counter() - start)
                size = sum(file.lstat().st_size for file in Path(folder).rglob("*"))
        print(f"| {name} | {statistics.median(seconds):.1f} | {size / 1e6:.0f} |")


if __name__ == "__main__":
    main()
