"""Writes the pages of the manual that are made from the code."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from keel_actions.cli.main import VERBS, parser_for
from keel_actions.core.findings import Code
from scripts import actions_reference

ROOT = Path(__file__).resolve().parent.parent
_NOTICE = "<!-- `make docs` writes this page from the code. -->"
_EVERY_VERB = {"help", "json", "summary", "verbose"}

_FINDINGS = f"""{_NOTICE}
# Findings

Every finding has a `code`, a `severity`, a `message` and a `fix`, and where they apply a `path`, `line` and
`seat`. Its severity and the [tier](seats.md) decide whether it blocks. The Verdict column is what it gives
when it does; RED wins over UNMEASURED. A failed baseline item has the item's id as its code: see
[baselines](baselines.md)."""

_COMMANDS = f"""{_NOTICE}
# Commands

Exit codes: 0 GREEN, 1 RED, 2 wrong usage, 3 UNMEASURED. Every verb also takes these:

| Option | Meaning |
|---|---|
| `--json` | print one object, with `verdict` and [`findings`](findings.md); progress goes to standard error |
| `--summary FILE` | also write the summary, as Markdown |
| `--verbose` | show every row and finding, what a boxed agent printed, and tracebacks |"""


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\n", " ")


def codes() -> Iterator[tuple[str, list[Code]]]:
    for source in sorted(ROOT.glob("keel_actions/**/codes.py")):
        module = import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
        yield str(module.__doc__), [value for value in vars(module).values() if isinstance(value, Code)]


def _findings() -> Iterator[str]:
    yield _FINDINGS
    for heading, group in codes():
        yield f"\n## {heading.rstrip('.')}\n\n| Code | Severity | Verdict | Meaning |\n|---|---|---|---|"
        for code in group:
            yield f"| `{code.name}` | {code.severity} | {code.nature.value} | {_cell(code.meaning)} |"


def _option(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    typed = " ".join(filter(None, [", ".join(action.option_strings), value if action.nargs != 0 else ""]))
    required = "required; " if action.required and action.option_strings else ""
    return f"| `{_cell(typed)}` | {_cell(required + (action.help or '')).removesuffix('; ')} |"


def _commands() -> Iterator[str]:
    yield _COMMANDS
    for verb in VERBS:
        parser = parser_for(verb)
        yield f"\n## keel {verb}\n\n{parser.description}"
        if options := [_option(action) for action in parser._actions if action.dest not in _EVERY_VERB]:
            yield "\n".join(["\n| Argument | Meaning |\n|---|---|", *options])


def pages() -> dict[Path, str]:
    return {
        ROOT / "docs/findings.md": "\n".join(_findings()) + "\n",
        ROOT / "docs/commands.md": "\n".join(_commands()) + "\n",
        actions_reference.PAGE: actions_reference.page(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
