from html.parser import HTMLParser

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from keel_actions.core.findings import Code, Nature
from keel_actions.core.report import Report, Table
from keel_actions.core.text import printable
from keel_actions.core.tiers import Severity, Tier
from keel_actions.github.summary import MAX_STEP_SUMMARY, render

FAULT = Code("fault", "")
HIGH = Code("high", "", Severity.HIGH)
UNKNOWN = Code("unknown", "", nature=Nature.UNKNOWN)
PIECES = [
    *"`*_~|\\[]()<>&#!$:-+=.\n\r\t a1",
    *("```", "  ", "\n\n", "    ", "1. ", "---", "&amp;", "<b>", "</details>", "<!--", "![x](y)", "[^1]"),
    *("@mara", "#12", "GH-12", "https://example.com", "www.example.com", "a@example.com", ":tada:", "\u202e"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "".join(pieces) + "z")


class Page(HTMLParser):
    """What a reader gets: the elements, all the text, and the text outside code, which GitHub links."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", False
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self._in_code = tag == "code"
        if tag not in ("code", "pre", "br", "p"):
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


def everywhere(text):
    findings = [FAULT.finding(text, text, path=text)] * 2 + [HIGH.finding(text, text, path=text)]
    tables = [Table(text, [text, "b"], [[text, text]], folded) for folded in (False, True)]
    return Report(text, findings, Tier.DEVELOPMENT, headline=text, notes=[text], tables=tables, text=text)


def squeezed(text):
    return "".join(text.split())


@given(hostile)
@example("\\|z")
@example("`@mara`z")
@example("x\n  ```\n# z")
@example("_@mara_z")
@example("  1. z")
def test_text_from_the_change_stays_text(text):
    page, plain = Page(render(everywhere(text))), Page(render(everywhere("Ω")))
    assert page.tags == plain.tags
    assert squeezed(page.text) == squeezed(plain.text).replace("Ω", squeezed(printable(text)))
    for linked in ("@", "://", "www.", "#1", "GH-1", ":tada:", "$"):
        assert linked not in page.prose


def test_it_opens_with_the_verdict_and_one_thing_to_do():
    findings = [HIGH.finding("Warned", "Later"), FAULT.finding("First", "Run:\n  keel rule -m why", path="a")]
    tables = [
        Table("Passed", ["golden"], [["g-001"]], folded=True),
        Table("Loosened", ["before", "after"], [["false", "true"]]),
    ]
    summary = render(
        Report("check", [*findings, FAULT.finding("Second", "b")], Tier.DEVELOPMENT, tables=tables)
    )
    order = ["RED: check", "First", "**Next:** Run:", "Loosened", "Second", "Warned", "<details>", "g-001"]
    places = [summary.index(text) for text in order]
    assert places == sorted(places)
    assert "> ```text\n> keel rule -m why\n> ```" in summary
    assert summary.count("First") == summary.count("Next:") == 1


def test_the_next_step_shows_only_when_nothing_blocks():
    assert "**Next:** Merge" in render(Report("check", next_step="Merge"))
    assert "Read the 1 warning" in render(Report("check", [HIGH.finding("a", "b")], Tier.DEVELOPMENT))
    blocked = render(Report("check", [UNKNOWN.finding("No answer", "Retry")], next_step="Merge"))
    assert "UNMEASURED" in blocked.splitlines()[0]
    assert "Merge" not in blocked


@pytest.mark.parametrize("limit", [MAX_STEP_SUMMARY, 65_535])
def test_a_long_report_fits_and_says_what_was_left_out(limit):
    long = "é<" * 3000
    report = Report(
        "check",
        [FAULT.finding(long, long, path=long)] * 2000,
        notes=["the last note"],
        tables=[
            Table("Rows", ["id", "got"], [["row", long]] * 3000),
            Table("Folded", ["a"], [["kept"]], True),
        ],
    )
    summary = render(report, limit)
    assert limit / 3 < len(summary.encode()) <= limit
    assert f"{3000 - summary.count('| row |')} rows" in summary
    assert f"{2000 - summary.count('<code>fault')} findings" in summary
    assert "the last note" in summary
    assert "| kept |" in summary
