"""Hands a report to the Actions runner: the job summary, annotations and step outputs."""

import json
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from keel_actions.core.files import replace_file
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report
from keel_actions.core.text import counted, inert, printable, shortened
from keel_actions.core.tiers import Effect
from keel_actions.github.summary import MAX_STEP_SUMMARY, having, render

_LEVELS = {Effect.BLOCK: "error", Effect.WARN: "warning", Effect.NOTE: "notice"}
# GitHub shows this many of each level for a step, and drops the rest.
_MAX_ANNOTATIONS = 10
_IN_MESSAGES = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def _command(name: str, message: str, **properties: str | int | None) -> str:
    named = ",".join(
        f"{key}={inert(shortened(str(value), 1000)).translate(_IN_PROPERTIES)}"
        for key, value in properties.items()
        if value
    )
    return f"::{name} {named}::{inert(shortened(message, 4000)).translate(_IN_MESSAGES)}"


def _annotation(level: str, finding: Finding) -> str:
    text = f"{finding.message}\n{finding.fix}"
    return _command(level, text, title=finding.code, file=finding.path, line=finding.line)


def annotations(report: Report) -> Iterator[str]:
    for effect, level in _LEVELS.items():
        findings = having(report, effect)
        shown = findings if len(findings) <= _MAX_ANNOTATIONS else findings[: _MAX_ANNOTATIONS - 1]
        yield from (_annotation(level, finding) for finding in shown)
        if rest := len(findings) - len(shown):
            yield _command(level, f"See the job summary for {counted(rest, 'more finding')}.", title="keel")


def outputs(report: Report) -> Iterator[str]:
    for name, value in {**report.data, "verdict": report.verdict}.items():
        if isinstance(value, str | int | float):
            text = printable(value) if isinstance(value, str) else json.dumps(value)
            # A value cannot end itself early and set another output.
            end = secrets.token_hex(16)
            yield f"{name}<<{end}\n{text}\n{end}\n"


def publish(report: Report, summary: Path | None, environ: Mapping[str, str], log: TextIO) -> None:
    if summary:
        replace_file(summary, render(report).encode(), durable=False)
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("ab") as stream:
            stream.write(render(report, MAX_STEP_SUMMARY - stream.tell()).encode())
    if environ.get("GITHUB_ACTIONS") == "true":
        log.writelines(f"{line}\n" for line in annotations(report))
    if path := environ.get("GITHUB_OUTPUT"):
        with Path(path).open("ab") as stream:
            stream.write("".join(outputs(report)).encode())
