"""Running a few lines of Python in a box, as this user or as an ordinary one."""

import asyncio
import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from keel_actions.box.job import PYTHON, Job, Limits
from keel_actions.box.sandbox import box_problem, open_box
from keel_actions.broker.attempts import Attempts

ROOT = Path(__file__).resolve().parents[2]
_problem = cache(box_problem)


def need_box():
    from tests.support.programs import unavailable

    if problem := _problem():
        unavailable(problem)


@dataclass
class Ran:
    code: int
    output: str
    attempts: list
    isolated: bool


def run_boxed(code, *, limits=None, guarded=(), writable=None, require_box=True):
    job = Job(
        [str(PYTHON), "-I", "-S", "-u", "-c", textwrap.dedent(code)],
        guarded=[Path(path) for path in guarded],
        writable=writable and Path(writable),
        limits=Limits(**limits or {}),
    )

    async def run():
        attempts = Attempts()
        async with open_box(job, attempts, require_box=require_box) as box:
            code = await asyncio.wait_for(box.ended, 120)
            output = box.output()
        return Ran(
            code, output, [f"{each.code}: {each.message}" for each in attempts.findings()], box.isolated
        )

    return asyncio.run(run())


def runner_command(code, **options):
    """A process of its own that does run_boxed, and prints the outcome."""
    return [sys.executable, "-B", "-m", __name__, json.dumps({"code": code, **options})]


def run_boxed_as_ordinary_user(code, **options):
    if os.geteuid():
        return run_boxed(code, **options)
    # Python may lie under /root, so the ordinary user gets a view of the machine in which it can be reached.
    needed = [Path(sys.base_prefix), Path(sys.prefix), ROOT]
    closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 0o001}
    view = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"]
    view += [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    view += [word for path in needed for word in ("--dir", path.parent, "--ro-bind", path, path)]
    user = ["setpriv", "--reuid", "4242", "--regid", "4242", "--clear-groups"]
    done = subprocess.run([*view, *user, *runner_command(code, **options)], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return Ran(**json.loads(done.stdout))


def processes_naming(word):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [int(file.parent.name)] * (word.encode() in file.read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)


if __name__ == "__main__":
    print(json.dumps(asdict(run_boxed(**json.loads(sys.argv[1])))))
