"""Times whole processes in turn, and refuses a run that gave the wrong result."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

K = TypeVar("K")

REPEATS_VARIABLE = "KEEL_BENCH_REPEATS"
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Run(NamedTuple):
    seconds: float
    # Of the largest process.
    megabytes: float
    code: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    folder: Path
    is_right: Callable[[Run], object]
    # Not timed.
    before: Callable[[], object] = lambda: None
    environ: Mapping[str, str] = field(default_factory=dict)
    code: int = 0

    def run(self) -> Run:
        self.before()
        command = [str(word) for word in self.command]
        with tempfile.NamedTemporaryFile("r") as result:
            done = subprocess.run(
                [sys.executable, "-I", "-S", _STOPWATCH, result.name, *command],
                cwd=self.folder,
                env={**os.environ, **self.environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=True,
            )
            seconds, kilobytes, code = result.read().split()
        run = Run(float(seconds), int(kilobytes) * 1024 / 1e6, int(code), done.stdout, done.stderr)
        if run.code != self.code or not self.is_right(run):
            said = f"{done.stdout[-3000:]}{done.stderr[-3000:]}"
            raise SystemExit(f"Wrong result, with exit code {run.code}: {shlex.join(command)[:300]}\n{said}")
        return run


def race(jobs: Mapping[K, Job], repeats: int) -> dict[K, Timing]:
    """Medians. The jobs take turns, so that a slow spell of the machine falls on them all."""
    runs: dict[K, list[Run]] = {name: [] for name in jobs}
    for _ in range(int(os.environ.get(REPEATS_VARIABLE, repeats))):
        for name, job in jobs.items():
            runs[name].append(job.run())
    return {
        name: Timing(
            statistics.median(run.seconds for run in each), statistics.median(run.megabytes for run in each)
        )
        for name, each in runs.items()
    }
