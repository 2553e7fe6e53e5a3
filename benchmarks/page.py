"""The generated sections of docs/performance.md."""

import operator
import os
import platform
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Target(NamedTuple):
    what: str
    measured: float
    relation: str
    bound: float
    unit: str = "x"

    @property
    def is_met(self) -> bool:
        return _HOLDS[self.relation](self.measured, self.bound)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def verdicts(targets: Iterable[Target]) -> str:
    return table(
        ["Target", "Wanted", "Measured", "Result"],
        (
            [
                each.what,
                f"{each.relation} {each.bound:g}{each.unit}",
                f"{each.measured:.3g}{each.unit}",
                "meets" if each.is_met else "**misses**",
            ]
            for each in targets
        ),
    )


def caption(part: str) -> str:
    """Call it before measuring, for the load that was there already."""
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"`make bench ARGS={part}` on {datetime.now(UTC):%Y-%m-%d}: {len(os.sched_getaffinity(0))} cores of"
        f" {named[1] if named else platform.machine()}, {gibibytes:.0f} GiB, {platform.system()},"
        f" Python {platform.python_version()}, load average {os.getloadavg()[0]:.1f} at the start."
    )


def write_section(part: str, text: str, page: Path = PAGE) -> None:
    start, end = f"<!-- bench:{part} -->", f"<!-- /bench:{part} -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    page.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", encoding="utf-8")
