"""The platform-check action from empty caches, beside installing pydantic-evals with pip."""

import json
import shutil
import subprocess
import venv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs, installs
from benchmarks.page import Target, table, verdicts
from benchmarks.timing import Job, race

PEER = "pydantic-evals"
PIP = (installs.PYTHON, "-I", "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir")


def prepare() -> None:
    pass


def _megabytes(folder: Path) -> float:
    """Of a folder that may be changing. A file with two links counts once."""
    listed = subprocess.run(["du", "--bytes", "--summarize", folder], capture_output=True, check=False)
    return int(listed.stdout.split()[0]) / 1e6 if listed.stdout else 0


def _disk(job: Job, folder: Path) -> tuple[float, float]:
    """At the peak, and at the end."""
    peak = 0.0
    job.before()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(replace(job, before=lambda: None).run)
        while not running.done():
            peak = max(peak, _megabytes(folder))
    running.result()
    return max(peak, _megabytes(folder)), _megabytes(folder)


def _emptied(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def _wheels(lock: Path, folder: Path) -> float:
    subprocess.run([*PIP, "download", "--dest", folder / lock.stem, *installs.LOCKED, lock], check=True)
    return _megabytes(folder / lock.stem)


def _action(scratch: Path, runner: Path, action: str = "platform-check", command: str = "") -> Job:
    """On a pull request of 20 goldens, from a checkout of Keel that has no bytecode."""
    repo, checkout = inputs.ruled_change(scratch / "agent", 20), scratch / "action"
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    (scratch / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}}))

    def before() -> None:
        _emptied(runner)
        _emptied(checkout)
        for name in ("keel_actions", "requirements"):
            shutil.copytree(installs.ROOT / name, checkout / name, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(installs.ROOT / "platform.yaml", checkout)

    environ = {
        "XDG_CACHE_HOME": str(runner),
        "TMPDIR": str(runner),
        "KEEL_INPUT_COMMAND": command,
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(repo.root),
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(scratch / "event.json"),
        "GITHUB_REF": "refs/pull/1/merge",
        "GITHUB_SHA": repo.git("rev-parse", "HEAD"),
        "GITHUB_STEP_SUMMARY": str(scratch / "summary.md"),
    }
    start = [installs.PYTHON, "-I", checkout / "keel_actions/github/bootstrap.py", action]
    return Job(start, scratch, lambda run: "GREEN" in run.out, before, environ)


def _other_actions(scratch: Path) -> str:
    others = {
        "`actions/eval-gate`: builds, and asks 20 goldens in a box": ("eval-gate", ""),
        "The root action, with `build`": ("keel", "build"),
    }
    rows = []
    for number, (work, arguments) in enumerate(others.items()):
        cold = _action(scratch / str(number), scratch / "runner", *arguments)
        rows.append([work, *race({"cold": cold, "warm": replace(cold, before=lambda: None)}, 3).values()])
    return table(["Other actions", "Empty caches", "Again"], rows)


def measure(scratch: Path) -> list[str]:
    runner, peers, lock = scratch / "runner", scratch / "peer", installs.PEERS / f"{PEER}.txt"
    cold = _action(scratch, runner)
    peer = Job(
        [*PIP, "--python", peers, "install", *installs.LOCKED, lock],
        scratch,
        lambda _: any(peers.glob("lib/*/site-packages/pydantic_evals")),
        lambda: venv.create(peers, clear=True, symlinks=True),
    )
    timed = race({"cold": cold, "warm": replace(cold, before=lambda: None), "peer": peer}, 5)
    locks = [installs.ROOT / "requirements" / f"{group}.txt" for group in ("installer", "check")]
    with ThreadPoolExecutor() as pool:
        installer, packages, theirs = pool.map(lambda each: _wheels(each, scratch), [*locks, lock])
    peak, stays = _disk(cold, runner)
    rows = [
        [
            "The action, empty caches, to its verdict",
            timed["cold"],
            f"{installer + packages:.0f} MB, of which uv is {installer:.0f}",
            f"{peak:.0f} MB",
            f"{stays:.0f} MB",
        ],
        ["The action again, on the same runner", timed["warm"], "", "", ""],
        [
            f"pip install {installs.titled(PEER)}",
            timed["peer"],
            f"{theirs:.0f} MB",
            "",
            f"{_megabytes(peers):.0f} MB",
        ],
    ]
    set_up = timed["cold"].seconds - timed["warm"].seconds
    targets = [
        Target("Set-up: speed against pip install", timed["peer"].seconds / set_up, "at least", 3),
        Target("Wheels downloaded", installer + packages, "under", 40, " MB"),
        Target("Left on disk", stays, "under", 40, " MB"),
    ]
    return [
        table(["Work", "Run", "Wheels downloaded", "Disk at the peak", "Left on disk"], rows),
        verdicts(targets),
        _other_actions(scratch),
    ]
