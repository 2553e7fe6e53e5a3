"""The registry as one HTML file, which loads nothing."""

from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from keel_actions.agent.reply import Status
from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.report import Table
from keel_actions.core.text import counted, shortened
from keel_actions.insight.markup import Bar, bars, chart, element, table
from keel_actions.insight.report import MINUTE, by_urgency, counts_of, details_of, places_of
from keel_actions.insight.survey import CALLS, ENVELOPES, Survey
from keel_actions.insight.views import Agent, Environment

_TONES = {"live": "good", "stopped": "bad", "unknown": "warn", "flagged": "warn", "in doubt": "warn"}
_MARKS = {Verdict.GREEN: ("good", "✓"), Verdict.RED: ("bad", "✕"), Verdict.UNMEASURED: ("warn", "?")}
_COLUMNS = ("Agent", "Environments", "Model", "Releases, newest last", "Tokens, live calls", "Notes")
_VERDICTS_IN_A_ROW = 10


def _badge(text: str, tone: str = "plain") -> Element:
    return element(f"span.badge.{tone}", text)


def _problem(finding: Finding) -> Element:
    advice = element("div.quiet", " ".join(filter(None, (finding.fix, finding.place))))
    return element("div.alert.warn", element("b", "In doubt. "), finding.message, advice)


def _state(agent: Agent, place: Environment) -> Element:
    tone = "warn" if agent.problems and place.state == "live" else _TONES.get(place.state, "plain")
    return _badge(": ".join(filter(None, (place.name, place.state))), tone)


def _verdicts(agent: Agent) -> Iterator[Element]:
    for entry in reversed(agent.releases[:_VERDICTS_IN_A_ROW]):
        tone, mark = _MARKS[entry.verdict or Verdict.UNMEASURED]
        title = f"{entry.at:{MINUTE}}: {entry.what}"
        yield element(f"span.mark.{'plain' if agent.problems else tone}", mark, title=title)


def _notes(agent: Agent) -> Iterator[Element]:
    if agent.problems:
        yield _badge("in doubt", "warn")
    for name in dict.fromkeys(flag.name for place in agent.environments for flag in place.flags):
        yield _badge(name, "warn")
    if agent.flaky:
        yield _badge(f"{len(agent.flaky)} flaky")
    if agent.loosenings:
        yield _badge(counted(len(agent.loosenings), "loosening"))


def _call_bars(place: Environment, measure: str) -> list[Bar]:
    return [Bar(call.at, getattr(call, measure), call.status is Status.ERROR) for call in place.calls]


def _summary(agent: Agent) -> Element:
    called = [place for place in agent.environments if place.calls]
    models = dict.fromkeys(place.model for place in agent.environments if place.model)
    spark = [bars(_call_bars(place, "tokens"), f"Tokens a call in {place.name}") for place in called[-1:]]
    return element(
        "summary.row",
        element("b.name", agent.name),
        element("span.badges", *(_state(agent, place) for place in places_of(agent))),
        element("span.quiet", ", ".join(models)),
        element("span.marks", *_verdicts(agent)),
        element("span.spark", *spark),
        element("span.badges", *_notes(agent)),
    )


def _charts(agent: Agent) -> Iterator[Element]:
    evals = [(each.at, each.measured, each.verdict is not Verdict.GREEN) for each in agent.history]
    if tokens := [Bar(at, measured.tokens_a_call, bad) for at, measured, bad in evals if measured]:
        latency = [Bar(at, measured.p95_latency_ms, bad) for at, measured, bad in evals if measured]
        yield element(
            "div", chart("Releases: tokens a call", "", tokens), chart("p95 latency", " ms", latency)
        )
    for place in agent.environments:
        if place.calls:
            yield element(
                "div",
                chart(f"Live in {place.name}: tokens a call", "", _call_bars(place, "tokens")),
                chart("Latency", " ms", _call_bars(place, "latency_ms")),
            )


def _agent(agent: Agent, *, opened: bool) -> Element:
    live = [
        (each.name, each.state, (each.commit or "")[:12], (each.bundle or "")[:12], each.model or "")
        for each in agent.environments
    ]
    tables = [Table("Environments", ("Name", "State", "Commit", "Bundle", "Model"), live), *details_of(agent)]
    alerts = [
        element(
            f"div.alert.{_TONES.get(flag.name, 'warn')}",
            element("b", f"{where}: {flag.name}. "),
            shortened(flag.detail, 500),
        )
        for where, flag in agent.alerts
    ]
    body = element(
        "div.body",
        *map(_problem, agent.problems),
        *alerts,
        element("div.charts", *_charts(agent)),
        # Of an agent in doubt, an empty table would claim that there is nothing.
        element("div.tables", *(table(each) for each in tables if each.rows or not agent.problems)),
    )
    summary = _summary(agent)
    logins = {login for holders in agent.seats.values() for login in holders}
    words = " ".join(
        [*summary.itertext(), *sorted(logins), *["flagged"] * any(e.flags for e in agent.environments)]
    )
    state = {"open": ""} if opened else {}
    return element("details", summary, body, id=agent.name, data_words=words.lower(), **state)


def _body(survey: Survey, source: str, now: datetime) -> Iterator[Element]:
    agents = by_urgency(survey.agents)
    counts = {"agent" if len(agents) == 1 else "agents": len(agents), **counts_of(survey)}
    yield element("h1", "Keel registry")
    yield element("p.quiet", f"{source}, at {now:{MINUTE}} UTC")
    tiles = (
        element(
            f"div.tile.{_TONES.get(name, 'plain') if number else 'plain'}", element("b", str(number)), name
        )
        for name, number in counts.items()
    )
    yield element("div.tiles", *tiles)
    yield from map(_problem, survey.problems)
    if len(agents) > 1:
        hint = "Filter by agent, state, model, login or flag"
        yield element(
            "p", element("input", type="search", placeholder=hint, aria_label=hint), element("output")
        )
    yield element(
        "main",
        element("div.row.heading", *(element("span", name) for name in _COLUMNS)),
        *(_agent(agent, opened=len(agents) == 1) for agent in agents),
    )
    yield element(
        "p.quiet",
        f"What needs attention comes first. Shown: each agent's last {ENVELOPES} envelopes, and its last"
        f" {CALLS} calls in each environment. A red bar is a failed call, or a release that was not GREEN.",
    )


def render(survey: Survey, source: str, now: datetime) -> bytes:
    style, script = (Path(__file__).with_suffix(kind).read_text("utf-8") for kind in (".css", ".js"))
    style_digest, script_digest = (
        b64encode(sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    policy = f"default-src 'none'; style-src 'sha256-{style_digest}'; script-src 'sha256-{script_digest}'"
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", "Keel registry"),
        element("style", style),
    )
    page = element(
        "html", head, element("body", *_body(survey, source, now), element("script", script)), lang="en"
    )
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n".encode()
