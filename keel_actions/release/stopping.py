"""The emergency stop, which acts first and records after; and resuming, which does the reverse."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from keel_actions.core.digests import canonical
from keel_actions.core.failures import explain
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed
from keel_actions.evidence.events import Resume, Stop
from keel_actions.release.codes import NOT_LIVE, SEAT_NOT_HELD
from keel_actions.release.journal import Journal
from keel_actions.release.live import withdrawal_notes
from keel_actions.release.orders import OrderSigner
from keel_actions.release.stops import record_stops, recorded_stops, runtime_stops
from keel_actions.targets.protocols import Target

NAMESPACE = "keel-resume"


def _prefixed(prefix: str, error: Exception) -> list[Finding]:
    return [replace(finding, message=f"{prefix}: {finding.message}") for finding in explain(error)]


def _running_in(target: Target, agent: str, known: Sequence[str]) -> list[str]:
    """Asks the runtimes too, since the registry can lag behind a release or be down."""
    try:
        registered = {row.environment for row in target.registry.rows(agent) if row.state == "live"}
    except Exception:
        registered = set()
    running = []
    for environment in dict.fromkeys([*sorted(registered), *known]):
        try:
            if environment in registered or target.runtime(agent, environment).resolve("live"):
                running.append(environment)
        except Exception:
            running.append(environment)
    return running


def stop_agents(targets: dict[str, Target], environments: Sequence[str], note: str) -> Report:
    """No failure keeps the next runtime from being stopped, and nothing is recorded until all have been."""
    findings: list[Finding] = []
    stopped: dict[str, list[str]] = {}
    # The notes of stops that this one writes over, such as the alarm's.
    earlier: dict[str, list[str]] = {agent: [] for agent in targets}
    for agent, target in targets.items():
        for environment in _running_in(target, agent, environments):
            with suppress(Exception):
                earlier[agent] += filter(None, [target.runtime(agent, environment).stopped()])
            try:
                target.runtime(agent, environment).stop(note)
                stopped.setdefault(agent, []).append(environment)
            except Exception as error:
                findings += _prefixed(f"{agent} in {environment} is NOT known to be stopped", error)
    notes: list[str] = []
    for agent in stopped:
        try:
            journal = Journal(targets[agent], agent)
            record_stops(journal, earlier[agent])
            journal.record(Stop(note=note))
            notes += journal.notes
            journal.settle(required=())
        except Exception as error:
            findings += _prefixed(
                f"{agent} is stopped, and who and why are kept with the stop, but not in the chain", error
            )
    if not stopped and not findings:
        findings.append(NOT_LIVE.finding("No such agent is live here.", "See what is: keel registry"))
    places = [f"{agent} in {listed(where)}" for agent, where in stopped.items()]
    return Report(
        "Stop",
        findings,
        headline=f"stopped {listed(places)}" if places else "",
        next_step="mend and ship; then the security seat runs: keel resume -m TEXT",
        notes=notes,
        data={"stopped": stopped},
    )


def resume_agent(journal: Journal, reason: str, sign: OrderSigner) -> Report:
    stops, retired = runtime_stops(journal, "live"), runtime_stops(journal, "retired", required=())
    lifted = tuple(dict.fromkeys(stops.values() or [*recorded_stops(journal)] or retired.values()))
    if not lifted:
        return Report("Resume", headline=f"{journal.agent} is not stopped")
    signed = sign(canonical({"agent": journal.agent, "lifted": lifted, "reason": reason}), NAMESPACE)
    if Seat.SECURITY not in signed.seats:
        raise SEAT_NOT_HELD.error(
            f"Resuming takes the security seat, and {signed.login} does not hold it.",
            f"Ask {listed(journal.ledger.seats.get(Seat.SECURITY, ()), 'or')} to run keel resume.",
        )
    for name in stops:
        # Raises for a caller who may not change that runtime, before the chain says that it resumed.
        journal.runtime(name).find(str(journal.ledger.standing(name).version))
    record_stops(journal, lifted)
    for name in retired:
        # Nothing runs there, and until the resume is recorded the chain keeps a release out.
        journal.runtime(name).resume()
    journal.record(Resume(lifted=lifted, reason=reason, signed=signed))
    for name in stops:
        journal.runtime(name).resume()
    journal.settle(required=())
    outcome = f"answers again in {listed(stops)}" if stops else "is no longer stopped"
    return Report(
        "Resume", headline=f"{journal.agent} {outcome}", notes=[*withdrawal_notes(journal), *journal.notes]
    )
