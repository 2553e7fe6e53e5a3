"""Plain text as Markdown that GitHub shows as that text: no markup, link, mention or emoji."""

import re
from html import escape
from itertools import groupby
from textwrap import dedent

from keel_actions.core.text import printable, shortened

_WORD_OR_DELIMITER = re.compile(r"[^\s`|\\]+|[`|\\]")
# GitHub finds these after it has removed escapes, and leaves them alone only in code.
_LINKED = re.compile(r"@|://|www\.|(?:#|GH-)\d|:[\w+-]+:|\$", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([-+=.):])")
_MAX_CHARACTERS = 2000


def _word(match: re.Match[str]) -> str:
    return f"`{match[0]}`" if _LINKED.search(match[0]) else _MARKUP.sub(r"\\\g<0>", match[0])


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _WORD_OR_DELIMITER.sub(_word, text.strip()))


def inline(text: str, limit: int = _MAX_CHARACTERS) -> str:
    """One line of Markdown, fit for a heading, a list item or a table's cell."""
    return "<br>".join(map(_line, printable(shortened(text, limit)).strip().split("\n")))


def in_html(text: str, limit: int) -> str:
    """One line for the inside of an HTML element, where Markdown is not read."""
    words = printable(shortened(text, limit)).split()
    return " ".join(
        f"<code>{escape(word)}</code>" if _LINKED.search(word) else escape(word) for word in words
    )


def fenced(text: str, limit: int = _MAX_CHARACTERS) -> str:
    text = printable(shortened(text, limit))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def paragraphs(text: str) -> str:
    """Prose, with its indented lines, which are commands or lines to paste, as code that can be copied."""
    lines = shortened(printable(text), _MAX_CHARACTERS).split("\n")
    runs = groupby(lines, lambda line: line.startswith("  "))
    blocks = [(indented, "\n".join(run)) for indented, run in runs]
    whole = 2 * _MAX_CHARACTERS
    return "\n\n".join(
        fenced(dedent(block), whole) if indented else inline(block, whole)
        for indented, block in blocks
        if block.strip()
    )
