"""Where a run of the keel command spends its time, for a target that it missed."""

import re
from collections import Counter
from dataclasses import replace

from benchmarks import installs
from benchmarks.page import table
from benchmarks.timing import Job

_SHOWN = 8


def profile(work: str, job: Job) -> list[str]:
    keel, *arguments = job.command
    sampler = [installs.keel().with_name("python"), "-I", installs.ROOT / "benchmarks" / "sampler.py"]
    run = replace(job, command=[*sampler, keel, *arguments]).run()
    spent = Counter(
        {place: float(s) for s, place in re.findall(r"^sampled (\S+) (.*)", run.err, re.MULTILINE)}
    )
    top = spent.most_common(_SHOWN)
    rest = run.seconds - sum(seconds for _, seconds in top)
    rows = [[place, f"{seconds * 1000:.0f}"] for place, seconds in [*top, ("all the rest", rest)]]
    return [f"Profile of one run, {work}:", table(["Where", "ms"], rows)]
