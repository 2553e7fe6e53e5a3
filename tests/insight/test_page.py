"""The registry's page in Chromium."""

import pytest

from keel_actions.seats.records import Loosening
from tests.support.browser import open_tab

MARKUP = '</td></script><img src="x.png" onerror="document.title=1"> & "é"'
SHOWN = (
    "[...document.querySelectorAll('details')].filter(each => each.checkVisibility()).map(each => each.id)"
)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with open_tab(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


def visit(tab, store, fragment="", **options):
    page = store.folder.parent / "page.html"
    store.keel("registry", "--html", page)
    tab.open(page.as_uri() + fragment, **options)
    assert [each["request"]["url"] for each in tab.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert not tab.seen("Log.entryAdded", "Runtime.exceptionThrown")
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")


def test_one_agent_is_open_with_its_charts_and_its_text_stays_text(tab, store):
    loosening = Loosening(path=MARKUP, seat="product", what="w" * 400, before="\u202eb", after=MARKUP)
    store.release("desk", "RED")
    store.release("desk", flaky=[2], loosenings=[loosening]).runtime("production").stop(MARKUP)
    store.call("desk", 30)
    store.call("desk", 3, status="error", tokens=0)
    visit(tab, store, width=400)
    text = tab.value("document.body.innerText")
    assert text.count(MARKUP) == 3 and "\u202e" not in text
    assert tab.value("[document.title, document.images.length]") == ["Keel registry", 0]
    assert all(words in text for words in ("g-002", "lena, ivo", "3 of the last 20 calls failed"))
    paths = tab.value("[...document.querySelectorAll('figure .bar')].map(each => each.getAttribute('d'))")
    assert [path.count("M") for path in paths] == [1, 1, 1, 1, 30, 3, 30, 3]


def test_of_a_hundred_agents_those_in_trouble_come_first_and_the_filter_finds_one(tab, store):
    for number in range(100):
        store.release(f"desk-{number:02}")
    store.target.runtime("desk-90", "production").stop("The alarm")
    store.release("desk-80")
    store.envelope("desk-80", 1).unlink()
    store.call("desk-70", 3, status="error")
    store.release("desk-60", "RED")
    visit(tab, store, "#desk-42")
    shown = tab.value(SHOWN)
    assert (len(shown), shown[:5]) == (100, ["desk-90", "desk-80", "desk-70", "desk-60", "desk-00"])
    assert tab.value("[...document.querySelectorAll('[open]')].map(each => each.id)") == ["desk-42"]
    assert tab.value("document.querySelectorAll('#desk-80 .good').length") == 0
    tab.value("document.querySelector('input').focus()")
    tab.send("Input.insertText", text="Lena FAILURES")
    assert tab.value(SHOWN) == ["desk-70"]
