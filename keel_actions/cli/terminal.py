"""Reports and progress as a terminal or a job log shows them."""

import os
import textwrap
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from keel_actions.core.findings import Verdict
from keel_actions.core.report import Report, Table
from keel_actions.core.text import inert, shortened
from keel_actions.core.tiers import Effect

_COLOURS = {Verdict.GREEN: "1;32", Verdict.RED: "1;31", Verdict.UNMEASURED: "1;33"}
_LABELS = {Effect.BLOCK: "", Effect.WARN: "warning: ", Effect.NOTE: "note: "}
_MAX_SHOWN = 50
_MAX_COLUMN = 48
_SECONDS_BETWEEN_LOGGED_COUNTS = 10


class Terminal:
    """Results go to `out`, progress to `err`. All text passes through `inert`."""

    def __init__(self, out: TextIO, err: TextIO, *, verbose: bool = False) -> None:
        self.out, self.err, self.verbose = out, err, verbose
        self._counted_at, self._is_live = time.monotonic(), err.isatty()

    def say(self, text: str = "") -> None:
        print(inert(text), file=self.out, flush=True)

    def step(self, text: str) -> None:
        print(inert(f"... {text}"), file=self.err, flush=True)

    def detail(self, title: str, text: Callable[[], str]) -> None:
        if self.verbose and (lines := text().rstrip()):
            self.step(f"{title}:\n{textwrap.indent(lines, '    ')}")

    def count(self, done: int, total: int) -> None:
        live, now = self._is_live, time.monotonic()
        if live and done == total:
            print("\r\x1b[K", end="", file=self.err, flush=True)
        elif now - self._counted_at > (0.1 if live else _SECONDS_BETWEEN_LOGGED_COUNTS):
            self._counted_at = now
            print(f"    {done} of {total}", end="\r" if live else "\n", file=self.err, flush=True)

    def table(self, table: Table) -> None:
        if table.rows and (self.verbose or not table.folded):
            self.say("\n".join([f"{table.title}:", *self._rows(table), ""]))

    def report(self, report: Report) -> None:
        if report.text:
            self.say(report.text)
        for table in report.tables:
            self.table(table)
        self._findings(report)
        for note in report.notes:
            self.say(note)
        verdict = str(report.verdict)
        if self.out.isatty() and not os.environ.get("NO_COLOR"):
            verdict = f"\x1b[{_COLOURS[report.verdict]}m{verdict}\x1b[0m"
        rest = ": ".join(filter(None, (report.title, report.headline)))
        print(f"{verdict}  {inert(rest)}", file=self.out, flush=True)
        if report.next_step and not report.blocking:
            self.say(f"Next: {report.next_step}")

    def _limit(self) -> int | None:
        return None if self.verbose else _MAX_SHOWN

    def _left_out(self, total: int) -> Iterator[str]:
        if not self.verbose and total > _MAX_SHOWN:
            yield f"  ... and {total - _MAX_SHOWN} more; --verbose shows all."

    def _rows(self, table: Table) -> Iterator[str]:
        rows = [
            [shortened(" ".join(cell.split()), 400) for cell in row]
            for row in (table.columns, *table.rows[: self._limit()])
        ]
        widths = [min(_MAX_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
        for row in rows:
            yield (
                "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            )
        yield from self._left_out(len(table.rows))

    def _findings(self, report: Report) -> None:
        ordered = sorted(report.findings, key=lambda finding: list(Effect).index(report.effect(finding)))
        for finding in ordered[: self._limit()]:
            first = f"{_LABELS[report.effect(finding)]}{finding.message} [{finding.code}]".replace(
                "\n", "\n  "
            )
            self.say("  ".join(filter(None, (finding.place, first))))
            self.say(textwrap.indent(finding.fix, "  ") + "\n")
        for line in self._left_out(len(ordered)):
            self.say(line)
