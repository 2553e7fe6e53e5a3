"""Elements and charts. Text enters only as an element's text or attribute, so it is never markup."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import median_low
from typing import NamedTuple
from xml.etree.ElementTree import Element

from keel_actions.core.report import Table
from keel_actions.core.text import printable, shortened

_HEIGHT = 100
_STEP = 10
# So that two releases are not drawn as two slabs.
_FEWEST_SLOTS = 20
_MAX_ROWS = 100


def element(name: str, *children: Element | str, **attributes: str) -> Element:
    """`div.card` is a div of the class card."""
    tag, *classes = name.split(".")
    made = Element(tag, {key.replace("_", "-"): printable(value) for key, value in attributes.items()})
    if classes:
        made.set("class", " ".join(classes))
    for child in children:
        if not isinstance(child, str):
            made.append(child)
        elif len(made):
            made[-1].tail = (made[-1].tail or "") + printable(child)
        else:
            made.text = (made.text or "") + printable(child)
    return made


def _cells(tag: str, texts: Iterable[str]) -> Element:
    return element("tr", *(element(tag, shortened(text, 500)) for text in texts))


def table(source: Table) -> Element:
    rows = [_cells("td", row) for row in source.rows[:_MAX_ROWS]]
    section = element("section", element("h3", source.title))
    if rows:
        section.append(element("table", _cells("th", source.columns), *rows))
    else:
        section.append(element("p.quiet", "None."))
    if len(source.rows) > _MAX_ROWS:
        section.append(element("p.quiet", f"And {len(source.rows) - _MAX_ROWS} more: keel registry --json"))
    return section


class Bar(NamedTuple):
    at: datetime
    value: int
    bad: bool


def bars(newest_first: Sequence[Bar], label: str) -> Element:
    """From zero, oldest on the left."""
    top, slots = max(1, *(bar.value for bar in newest_first)), max(_FEWEST_SLOTS, len(newest_first))
    paths = {False: "", True: ""}
    for index, bar in enumerate(reversed(newest_first)):
        # A failed call often has no tokens, and must still show.
        height = max(8 if bar.bad else 1, bar.value * _HEIGHT // top)
        paths[bar.bad] += f"M{index * _STEP + _STEP // 2} {_HEIGHT}v-{height}"
    return element(
        "svg",
        element("path.bar", d=paths[False]),
        element("path.bar.bad", d=paths[True]),
        viewBox=f"0 0 {slots * _STEP} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=label,
    )


def chart(title: str, unit: str, newest_first: Sequence[Bar]) -> Element:
    values = [bar.value for bar in newest_first]
    figures = f"last {values[0]:,}{unit}, median {median_low(values):,}{unit}, highest {max(values):,}{unit}"
    first, last = (f"{newest_first[index].at:%Y-%m-%d %H:%M}" for index in (-1, 0))
    return element(
        "figure",
        element("figcaption", element("b", title), element("div.quiet", figures)),
        bars(newest_first, f"{title}: {figures}"),
        element("div.quiet", first if first == last else f"{first} to {last}"),
    )
