"""Reads each agent's recent evidence, runtimes and calls. What fails in one part spoils no other."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pydantic import ValidationError

from keel_actions.box.runs import called_environments, newest_runs
from keel_actions.core.failures import explain
from keel_actions.core.findings import Finding, Nature
from keel_actions.evals.result import EvalResult
from keel_actions.evals.row import MISS, Outcome
from keel_actions.evidence.chain import Chain, Link
from keel_actions.evidence.codes import EVIDENCE_UNANCHORED, EVIDENCE_UNREADABLE
from keel_actions.evidence.describe import described
from keel_actions.evidence.envelope import Envelope
from keel_actions.evidence.events import Release
from keel_actions.evidence.ledger import Ledger, Standing
from keel_actions.insight.flags import Flag, flags_of
from keel_actions.insight.views import Agent, Call, Entry, Environment, Measured
from keel_actions.release.codes import RELEASE_UNSETTLED
from keel_actions.release.journal import Journal
from keel_actions.targets.protocols import Target

ENVELOPES = 20
CALLS = 100
_AGENTS_AT_ONCE = 4


@dataclass(frozen=True)
class Survey:
    agents: list[Agent]
    # What kept the list of agents itself from being whole.
    problems: list[Finding]


@contextmanager
def _noting(problems: list[Finding]) -> Iterator[None]:
    """Damage is the audit's RED. Here it means that something is not known."""
    try:
        yield
    except ValidationError as error:
        fix = "Upgrade Keel if a newer one wrote it. If not, restore it from a copy."
        problems.append(EVIDENCE_UNREADABLE.finding(f"A stored {error.title} cannot be read.", fix))
    except Exception as error:
        found = [replace(finding, nature=Nature.UNKNOWN) for finding in explain(error)]
        problems += [finding for finding in found if finding not in problems]


def recent_envelopes(chain: Chain, link: Link | None) -> Iterator[Envelope]:
    """From this link back, verified; then the live releases, if other events have pushed them out."""
    if link is None:
        return
    yield (newest := link.envelope)
    oldest = max(1, newest.sequence - ENVELOPES + 1)
    for sequence in range(newest.sequence - 1, oldest - 1, -1):
        following, link = link, chain.read(sequence)
        chain.refuse_break(link, following)
        yield link.envelope
    live = {each.release for each in newest.ledger.environments.values() if each.release}
    yield from (chain.read(each).envelope for each in sorted(live, reverse=True) if each < oldest)


def _measured(result: EvalResult) -> Measured:
    passed = result.by_outcome[Outcome.PASSED]
    return Measured(
        backend=result.setting.backend,
        goldens=len(result.rows),
        passed=len(passed),
        flaky=[row.id for row in passed if MISS in row.tries],
        tokens_a_call=sum(row.tokens for row in result.rows) // max(1, result.calls),
        p95_latency_ms=result.p95_latency_ms,
    )


def _entry(envelope: Envelope) -> Entry:
    event = envelope.event
    entry = Entry(envelope.sequence, envelope.at, event.kind, described(event))
    if not isinstance(event, Release):
        return entry
    return replace(
        entry,
        verdict=event.verdict,
        commit=event.commit,
        measured=_measured(event.results) if event.results else None,
        loosenings=event.loosenings,
    )


def _ask_runtime(target: Target, agent: str, environment: Environment, standing: Standing | None) -> None:
    """The alarm's stop gets its envelope later; until then only the runtime knows of it."""
    if standing and standing.state == "retired":
        environment.state = "retired"
        return
    runtime = target.runtime(agent, environment.name)
    environment.stop = runtime.stopped()
    if environment.stop is not None:
        environment.state = "stopped"
    if standing is None:
        return
    running = runtime.resolve("live")
    if (bundle := running.bundle if running else None) != standing.bundle:
        raise RELEASE_UNSETTLED.error(
            f"In {environment.name}, live runs {(bundle or 'nothing')[:12]},"
            f" and the evidence says {(standing.bundle or 'nothing')[:12]}.",
            "If no release is under way, run the last one again. If it stays so, stop the agent.",
        )
    if environment.stop is None:
        environment.state = "live" if running else "not live"


def _environment(target: Target, agent: Agent, name: str, ledger: Ledger | None) -> Environment:
    standing = ledger.standing(name) if ledger else None
    environment = Environment(name)
    if standing:
        environment = Environment(name, commit=standing.commit, bundle=standing.bundle, model=standing.model)
    with _noting(agent.problems):
        _ask_runtime(target, agent.name, environment, standing)
    with _noting(agent.problems):
        runs, unreadable = newest_runs(target.audit, agent.name, [name], CALLS)
        agent.problems += unreadable
        runs = [run for run in runs if not run.golden]
        environment.flags = [] if environment.state == "retired" else flags_of(runs)
        environment.calls = [Call(run.at, run.status, run.usage.total, run.latency_ms) for run in runs]
    if ledger and name in ledger.on_withdrawn:
        environment.flags.append(Flag("withdrawn", "It runs a withdrawn bundle. Roll it back too."))
    return environment


def _agent(target: Target, name: str) -> Agent:
    agent, ledger = Agent(name), None
    environments: list[str] = []
    with _noting(agent.problems):
        environments = [row.environment for row in target.registry.rows(name)]
        journal = Journal(target, name)
        if journal.ledger.shipped_commit and not environments:
            environments = list(journal.ledger.environments)
            raise EVIDENCE_UNANCHORED.error(
                "The registry has no row, so a cut-off chain would not show.", "Run the last release again."
            )
        ledger = journal.ledger
        agent.seats = ledger.seats
        for envelope in recent_envelopes(journal.chain, journal.last):
            agent.history.append(_entry(envelope))
    with _noting(agent.problems):
        environments += called_environments(target.audit, name)
    names = dict.fromkeys([*(ledger.environments if ledger else ()), *environments])
    agent.environments = [_environment(target, agent, each, ledger) for each in names]
    flaky = Counter(golden for each in agent.history if each.measured for golden in each.measured.flaky)
    agent.flaky = dict(flaky.most_common())
    return agent


def survey(target: Target, only: str | None = None) -> Survey:
    problems: list[Finding] = []
    names: set[str] = set()
    with _noting(problems):
        names.update(target.agents())
    # The registry names agents whose whole chain is gone.
    with _noting(problems):
        names.update(row.agent for row in target.registry.rows(only))
    with ThreadPoolExecutor(_AGENTS_AT_ONCE) as readers:
        chosen = sorted(names & {only} if only else names)
        agents = list(readers.map(lambda name: _agent(target.of(name), name), chosen))
    if not agents and not problems:
        message = f"There is no evidence of {only or 'any agent'} in {target.audit.locate('')}."
        problems.append(EVIDENCE_UNANCHORED.finding(message, "Check the name and --store, or run keel ship."))
    return Survey(agents, problems)
