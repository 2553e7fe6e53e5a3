"""`keel registry --html` on the local target, at one size and at ten times the agents, releases or calls."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.support.cli import keel_process
from tests.support.registry import MadeUpStore

SIZES = [(10, 20, 100), (100, 20, 100), (10, 200, 100), (10, 20, 1000)]
RUNS = 3


def seconds(folder: Path, agents: int, releases: int, calls: int) -> float:
    store = MadeUpStore(folder / "store")
    for number in range(agents):
        store.release(f"desk-{number}", times=releases)
        store.call(f"desk-{number}", calls)
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        keel_process("registry", "--store", store.folder, "--html", "page.html", cwd=folder).ok()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    print("| Agents | Releases of each | Calls of each | Seconds |\n|---|---|---|---|")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {' | '.join(map(str, size))} | {seconds(Path(folder), *size):.2f} |", flush=True)


if __name__ == "__main__":
    main()
