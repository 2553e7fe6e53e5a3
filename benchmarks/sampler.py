"""Runs a Python script, and prints the wall time that went to each import and to each of Keel's modules.

Sampled, because a tracing profiler slows Python's calls and not a library's or git's.
"""

import runpy
import signal
import sys
import time
from collections import Counter
from types import FrameType

spent: Counter[str] = Counter()
last = time.perf_counter()


def place_of(frame: FrameType | None) -> str:
    """The outermost import of a library, or else the innermost code of Keel's."""
    doing, importing, waiting = "", "", frame and frame.f_globals.get("__name__") == "selectors"
    while frame:
        name = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == "_find_and_load":
            package = frame.f_locals["name"].partition(".")[0]
            if package != "keel_actions" or not importing:
                importing = package
        elif name.startswith("keel_actions.") and name != "keel_actions.core.programs":
            doing = doing or name.removeprefix("keel_actions.")
        frame = frame.f_back
    if importing:
        return f"importing `{importing}`"
    return f"{'waiting ' if waiting else ''}in `{doing}`"


def sample(_: int, frame: FrameType | None) -> None:
    global last
    now = time.perf_counter()
    elapsed, last = now - last, now
    spent[place_of(frame)] += elapsed


del sys.argv[0]
signal.signal(signal.SIGALRM, sample)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    signal.setitimer(signal.ITIMER_REAL, 0)
    for place, seconds in spent.most_common():
        print(f"sampled {seconds:.4f} {place}", file=sys.stderr)
