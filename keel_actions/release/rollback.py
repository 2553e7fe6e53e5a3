"""Returns an agent to an earlier GREEN release, on a seat's signature."""

from collections.abc import Iterator
from dataclasses import dataclass

from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.provenance import SignedBundle, Source, verify_bundle
from keel_actions.core.digests import canonical
from keel_actions.core.findings import Finding, KeelError, Verdict
from keel_actions.core.report import Report
from keel_actions.core.text import listed
from keel_actions.evidence.chain import RESTORE
from keel_actions.evidence.codes import EVIDENCE_MISSING
from keel_actions.evidence.envelope import bundle_key, signature_key
from keel_actions.evidence.events import Release, Rollback
from keel_actions.release.codes import NO_EARLIER_RELEASE
from keel_actions.release.journal import Journal, OvertakenError, raced
from keel_actions.release.live import live_standing, withdrawal_notes
from keel_actions.release.orders import OrderSigner
from keel_actions.release.stops import record_live_stops
from keel_actions.targets.protocols import Deployed

NAMESPACE = "keel-rollback"


@dataclass(frozen=True)
class _Earlier:
    sequence: int
    commit: str
    bundle: str
    signature: str
    version: str
    model: str


def _earlier_releases(journal: Journal, environment: str) -> Iterator[_Earlier]:
    """Newest first, without the bundle that is live and those that were withdrawn."""
    standing = live_standing(journal, environment)
    barred = {standing.bundle, *journal.ledger.withdrawn}
    for sequence in range((standing.release or 0) - 1, 0, -1):
        match journal.event(sequence):
            case (
                Release(
                    verdict=Verdict.GREEN, bundle=str(bundle), signature=str(signature), version=str(version)
                ) as event
            ):
                if event.environment == environment and bundle not in barred and event.model:
                    yield _Earlier(sequence, event.commit, bundle, signature, version, event.model.id)


def _chosen(journal: Journal, environment: str, commit: str | None) -> _Earlier:
    for earlier in _earlier_releases(journal, environment):
        if commit in (None, earlier.commit):
            return earlier
    of_commit = f" of {commit[:12]}" if commit else ""
    raise NO_EARLIER_RELEASE.error(
        f"{environment} has no earlier GREEN release{of_commit} with another bundle that is not withdrawn.",
        "See the releases with keel audit show, ship a fix, or use keel stop.",
    )


def _verify_again(journal: Journal, environment: str, earlier: _Earlier) -> None:
    target = journal.target

    def stored(key: str) -> bytes:
        if (data := target.audit.get(key)) is None:
            raise EVIDENCE_MISSING.error(
                "A file of that release is gone.", RESTORE, path=target.audit.locate(key)
            )
        return data

    bundle = Bundle(stored(bundle_key(journal.agent, earlier.bundle)))
    signed = SignedBundle(bundle, stored(signature_key(journal.agent, earlier.signature)))
    verify_bundle(signed, Source(journal.agent, earlier.commit, target.machine), target.verifier)
    if journal.runtime(environment).find(earlier.version) != Deployed(earlier.version, bundle.digest):
        raise NO_EARLIER_RELEASE.error(
            f"Version {earlier.version} no longer runs the bundle of release {earlier.sequence}.",
            "Revert the change in git, and ship that.",
        )


def _roll_back_one(
    journal: Journal, environment: str, commit: str | None, reason: str, sign: OrderSigner
) -> Rollback:
    before = live_standing(journal, environment)
    earlier = _chosen(journal, environment, commit)
    _verify_again(journal, environment, earlier)
    order = {
        "environment": environment,
        "release": earlier.sequence,
        "commit": earlier.commit,
        "bundle": earlier.bundle,
        "withdrawn": before.bundle,
        "reason": reason,
    }
    signed = sign(canonical({"agent": journal.agent, **order}), NAMESPACE)
    event = Rollback.model_validate(
        {**order, "model": earlier.model, "version": earlier.version, "signed": signed}
    )
    record_live_stops(journal)
    try:
        journal.record(event, lambda ledger: ledger.standing(environment) == before)
    except OvertakenError:
        raise raced() from None
    journal.settle(required=[environment])
    return event


def roll_back(
    journal: Journal, environment: str, commit: str | None, reason: str, sign: OrderSigner, *, only: bool
) -> Report:
    """Unless `only`, it goes on to each other environment that runs the withdrawn bundle."""
    newest = journal.last.envelope.event if journal.last else None
    done = (
        [newest] if isinstance(newest, Rollback) and (not only or newest.environment == environment) else []
    )
    # A rollback that was killed after its record, or between environments, is finished and not repeated.
    if not journal.settle(required=[environment, *(each.environment for each in done)]):
        done.clear()
    if not done and (only or not journal.ledger.on_withdrawn):
        done.append(_roll_back_one(journal, environment, commit, reason, sign))
    findings: list[Finding] = []
    for other in () if only else journal.ledger.on_withdrawn:
        try:
            done.append(_roll_back_one(journal, other, commit, reason, sign))
        except KeelError as error:
            findings += error.findings
    return _report(journal, done, findings)


def _report(journal: Journal, done: list[Rollback], findings: list[Finding]) -> Report:
    places = listed(f"at {event.commit[:12]} in {event.environment}" for event in done)
    withdrawn = listed(dict.fromkeys(event.withdrawn[:12] for event in done))
    return Report(
        "Rollback",
        findings,
        headline=f"{journal.agent} is back {places}; the bundle {withdrawn} is withdrawn" if done else "",
        next_step="revert or mend the fault in git, or any other change will ship it again",
        notes=[*withdrawal_notes(journal), *journal.notes],
        data={
            "environments": [event.environment for event in done],
            **(
                {"commit": done[0].commit, "digest": done[0].bundle, "withdrawn": done[0].withdrawn}
                if done
                else {}
            ),
        },
    )
