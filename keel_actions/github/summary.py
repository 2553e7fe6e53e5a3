"""A report as a job summary: the verdict, the one thing to do next, then the detail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent

from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted
from keel_actions.core.tiers import Effect
from keel_actions.github.markdown import fenced, in_html, inline, paragraphs

# GitHub drops a larger step summary without a word.
MAX_STEP_SUMMARY = 1024 * 1024

_MARKS = {Verdict.GREEN: "✅", Verdict.RED: "❌", Verdict.UNMEASURED: "⚠️"}
_MAX_TITLE = 300
_MAX_CELL = 600
_ROOM_FOR_CLOSING = 200


@dataclass(frozen=True)
class _Section:
    """Its items are rendered only while they fit."""

    opening: str
    items: Iterable[str]
    total: int
    noun: str
    closing: str = ""

    def within(self, room: int) -> str:
        room -= _size(self.opening) + _ROOM_FOR_CLOSING
        kept = []
        for item in self.items:
            room -= _size(item) + 1
            if room < 0:
                break
            kept.append(item)
        lines = [self.opening, *kept] if kept else []
        if left_out := self.total - len(kept):
            lines.append(
                f"\n*Left out to fit GitHub's limit: {counted(left_out, self.noun)}. "
                "The same command with `--verbose` shows all.*"
            )
        return "\n".join([*lines, self.closing if kept else ""]) + "\n"


def _size(text: str) -> int:
    return len(text.encode())


def having(report: Report, effect: Effect) -> list[Finding]:
    return [finding for finding in report.findings if report.effect(finding) is effect]


def _what(finding: Finding) -> str:
    place = f"**{inline(finding.place, _MAX_TITLE)}**: " if finding.path and finding.path.strip() else ""
    return f"{place}{inline(finding.message)} <code>{inline(finding.code)}</code>"


def _opening(report: Report) -> Iterator[str]:
    yield f"## {_MARKS[report.verdict]} {report.verdict}: {inline(report.title, _MAX_TITLE)}"
    if report.headline:
        yield inline(report.headline)
    if blocking := report.blocking:
        yield _what(blocking[0])
        yield _next(blocking[0].fix)
    elif report.next_step:
        yield _next(report.next_step)
    elif warnings := having(report, Effect.WARN):
        yield _next(f"Nothing blocks at this tier. Read the {counted(len(warnings), 'warning')} below.")


def _next(step: str) -> str:
    text = paragraphs(step)
    gap = "\n\n" if text.startswith("```") else " "
    return indent(f"**Next:**{gap}{text}", "> ", lambda _: True)


def _heading(title: str, total: int, folded: bool) -> tuple[str, str]:
    if folded:
        return f"<details><summary>{in_html(title, _MAX_TITLE)} ({total})</summary>\n", "\n</details>\n"
    return f"### {inline(title, _MAX_TITLE)}\n", ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(inline(cell, _MAX_CELL) for cell in cells)} |"


def _table(table: Table) -> _Section:
    heading, closing = _heading(table.title, len(table.rows), table.folded)
    opening = f"{heading}\n{_row(table.columns)}\n|{'---|' * len(table.columns)}"
    return _Section(opening, map(_row, table.rows), len(table.rows), "row", closing)


def _findings(title: str, findings: Sequence[Finding], *, folded: bool = False) -> _Section:
    heading, closing = _heading(title, len(findings), folded)
    items = (f"- {_what(finding)}\n\n{indent(paragraphs(finding.fix), '  ')}\n" for finding in findings)
    return _Section(heading, items, len(findings), "finding", closing)


def _sections(report: Report) -> Iterator[_Section]:
    yield _Section("", [fenced(report.text, 20_000)], int(bool(report.text)), "text")
    yield from (_table(table) for table in report.tables if not table.folded)
    yield _findings("Also blocking", report.blocking[1:])
    yield _findings(f"Warnings at the {report.tier} tier", having(report, Effect.WARN))
    yield _Section("", (f"{paragraphs(note)}\n" for note in report.notes), len(report.notes), "note")
    yield _findings(f"Noted at the {report.tier} tier", having(report, Effect.NOTE), folded=True)
    yield from (_table(table) for table in report.tables if table.folded)


def render(report: Report, limit: int = MAX_STEP_SUMMARY) -> str:
    """At most `limit` bytes. Each section has a share of them, so a long one cannot hide a later one."""
    parts = ["\n\n".join(_opening(report)) + "\n\n"]
    room = limit - _size(parts[0])
    sections = [section for section in _sections(report) if section.total]
    for done, section in enumerate(sections):
        parts.append(section.within(room // (len(sections) - done)))
        room -= _size(parts[-1])
    return "".join(parts)
