"""A survey as tables and JSON."""

from dataclasses import replace

from pydantic_core import to_jsonable_python

from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted
from keel_actions.insight.survey import Survey
from keel_actions.insight.views import Agent, Environment

_COLUMNS = ("Agent", "Environment", "State", "Commit", "Model", "Last release", "Flaky", "Loosenings")
MINUTE = "%Y-%m-%d %H:%M"


def places_of(agent: Agent) -> list[Environment]:
    """An agent that is nowhere still gets a line."""
    return agent.environments or [Environment("", "unknown" if agent.problems else "not live")]


def details_of(agent: Agent) -> list[Table]:
    seats = [(seat.value, ", ".join(logins)) for seat, logins in agent.seats.items()]
    flaky = [(golden, f"{times} of {len(agent.releases)}") for golden, times in agent.flaky.items()]
    loosenings = [
        (str(entry.envelope), each.path, each.what, each.before, each.after)
        for entry, each in agent.loosenings
    ]
    history = [(str(each.envelope), f"{each.at:{MINUTE}}", each.kind, each.what) for each in agent.history]
    return [
        Table("Seats", ("Seat", "Held by"), seats),
        Table("Flaky goldens", ("Golden", "Releases"), flaky),
        Table("Loosenings", ("Envelope", "Where", "What", "Before", "After"), loosenings),
        Table("History", ("Envelope", "UTC", "Kind", "What"), history),
    ]


def _urgency(agent: Agent) -> tuple[bool, ...]:
    stopped = any(place.stop is not None for place in agent.environments)
    refused = any(each.verdict is not Verdict.GREEN for each in agent.releases[:1])
    return stopped, bool(agent.problems), bool(agent.alerts), refused


def by_urgency(agents: list[Agent]) -> list[Agent]:
    return sorted(agents, key=_urgency, reverse=True)


def _row(agent: Agent, place: Environment) -> tuple[str, ...]:
    last = next((f"{each.verdict} {each.at:%Y-%m-%d}" for each in agent.releases), "")
    counts = (str(len(agent.flaky)), str(len(agent.loosenings)))
    return (
        agent.name,
        place.name,
        place.state,
        (place.commit or "")[:12],
        place.model or "",
        *(("in doubt", "?", "?") if agent.problems else (last, *counts)),
    )


def _named(agent: Agent, problem: Finding) -> Finding:
    return replace(problem, message=f"{agent.name}: {problem.message}")


def counts_of(survey: Survey) -> dict[str, int]:
    """How many agents are in each condition. One may be in several."""
    agents = survey.agents
    trusted = [agent for agent in agents if not agent.problems]
    return {
        "live": sum(any(each.state == "live" for each in agent.environments) for agent in trusted),
        "stopped": sum(any(each.state == "stopped" for each in agent.environments) for agent in agents),
        "flagged": sum(any(each.flags for each in agent.environments) for agent in agents),
        "in doubt": sum(bool(agent.problems) for agent in agents),
    }


def report_of(survey: Survey) -> Report:
    agents = by_urgency(survey.agents)
    alerts = [(agent.name, where, flag.name, flag.detail) for agent in agents for where, flag in agent.alerts]
    counts = [f"{number} {name}" for name, number in counts_of(survey).items() if number]
    return Report(
        "keel registry",
        [*survey.problems, *(_named(agent, each) for agent in agents for each in agent.problems)],
        headline=", ".join([counted(len(agents), "agent"), *counts]) if agents else "",
        tables=[
            Table("Agents", _COLUMNS, [_row(agent, each) for agent in agents for each in places_of(agent)]),
            *(details_of(agents[0]) if len(agents) == 1 else ()),
            Table("Needs attention", ("Agent", "Environment", "What", "Detail"), alerts),
        ],
        data={
            "agents": [
                to_jsonable_python(agent) | {"problems": [each.as_json() for each in agent.problems]}
                for agent in survey.agents
            ]
        },
    )
