"""From a commit to live: judge its history, verify its bundle, try it, record, promote."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace

from keel_actions.agent.manifest import Rollout
from keel_actions.bundle.provenance import SignedBundle, Source, verify_bundle
from keel_actions.check.history import check_history
from keel_actions.core.digests import digest_of
from keel_actions.core.failures import explain
from keel_actions.core.report import Report
from keel_actions.core.text import listed
from keel_actions.evidence.envelope import bundle_key, signature_key
from keel_actions.evidence.events import Event, Release
from keel_actions.evidence.ledger import Ledger
from keel_actions.release.candidate import try_candidate
from keel_actions.release.guards import refuse_escape_from_stop, refuse_renaming, refuse_withdrawn
from keel_actions.release.journal import Journal, OvertakenError, raced
from keel_actions.release.shipment import Established, Shipment
from keel_actions.release.stops import record_live_stops
from keel_actions.targets.protocols import Deployed

_RETRIES = 3


def release(shipment: Shipment) -> Report:
    """Safe to kill and to race at any point; the next run finishes what this one recorded."""
    for retry in range(_RETRIES):
        try:
            return _Attempt(shipment).run(may_retry=True)
        except OvertakenError:
            shipment.progress.step("another release came between; judging again")
            time.sleep(random.uniform(0, 2**retry))
    return _Attempt(shipment).run(may_retry=False)


def _basis(ledger: Ledger) -> object:
    """What the check and the gate relied on. If a racer changes it, their verdict no longer stands."""
    return ledger.shipped_commit, ledger.history_at, ledger.withdrawn


class _Attempt:
    def __init__(self, shipment: Shipment) -> None:
        self.shipment = shipment
        self.journal = Journal(shipment.target, shipment.agent)
        self.judged_on = self.journal.ledger
        self.so_far = Established(shipment)
        self.outcomes: list[str] = []
        self.caveats: list[str] = []
        self.next_step = ""
        # True from the record of a decision until it has taken effect.
        self.deciding = False

    def run(self, *, may_retry: bool) -> Report:
        try:
            self._advance()
        except OvertakenError:
            if may_retry:
                raise
            self.so_far.add(raced().findings)
        except Exception as error:
            self.so_far.add(explain(error))
        try:
            if self.so_far.report.blocking and not self.deciding:
                self.journal.record(self.so_far.as_verdict())
            self.journal.settle()
        except Exception as error:
            self.so_far.add(explain(error))
        return self._closing_report()

    def _advance(self) -> None:
        shipment, so_far = self.shipment, self.so_far
        self.journal.settle(required=())
        record_live_stops(self.journal)
        self.judged_on = self.journal.ledger
        shipped = self.judged_on.shipped_commit
        shipment.progress.step("judging every change since the last release")
        so_far.checked = check_history(
            shipment.repository,
            shipped,
            shipment.commit,
            shipment.platform,
            today=shipment.today,
            vouch=shipment.vouch,
        )
        so_far.report = so_far.checked.report
        if so_far.report.blocking:
            return
        manifest = shipment.files.required_manifest()
        refuse_renaming(shipment, self.judged_on)
        wanted = () if manifest.rollout is Rollout.RETIRED else manifest.environments
        for environment in wanted:
            self._promote(environment, so_far.signed or self._verified_bundle())
            if so_far.report.blocking:
                return
        self._retire(
            [name for name in (*self.judged_on.environments, *manifest.environments) if name not in wanted]
        )

    def _verified_bundle(self) -> SignedBundle:
        shipment = self.shipment
        source = Source(shipment.agent, shipment.commit, shipment.target.machine)
        signed = shipment.signed_bundle(source)
        shipment.progress.step("verifying the bundle")
        verify_bundle(signed, source, shipment.target.verifier)
        self.so_far.signed = signed
        refuse_withdrawn(self.judged_on, signed.bundle.digest)
        return signed

    def _promote(self, environment: str, signed: SignedBundle) -> None:
        shipment, journal, so_far = self.shipment, self.journal, self.so_far
        so_far.environment, so_far.tried = environment, None
        if earlier := self._earlier_promotion(environment, signed.bundle.digest):
            journal.settle(required=[environment])
            self.outcomes.append(f"already {self._outcome(environment)}")
            self.caveats = earlier.results.setting.caveats if earlier.results else []
            return
        refuse_escape_from_stop(journal, environment)
        tried = try_candidate(journal, environment, signed.bundle, shipment.files, shipment.progress)
        so_far.add_trial(environment, tried)
        if so_far.report.blocking:
            return
        shipment.progress.step(f"recording, then promoting in {environment}")
        audit, outcome = shipment.target.audit, self._outcome(environment)
        audit.put_once(bundle_key(shipment.agent, signed.bundle.digest), signed.bundle.data)
        audit.put_once(signature_key(shipment.agent, digest_of(signed.signature)), signed.signature)
        self._decide(so_far.as_promotion(signed, tried), [environment])
        self.outcomes.append(outcome)

    def _outcome(self, environment: str) -> str:
        if self.journal.runtime(environment).stopped() is None:
            return f"live in {environment}"
        self.next_step = "the security seat lifts the stop: keel resume -m TEXT"
        return f"released to {environment}, and still stopped there"

    def _earlier_promotion(self, environment: str, digest: str) -> Release | None:
        standing = self.judged_on.standing(environment)
        if (standing.commit, standing.bundle) != (self.shipment.commit, digest):
            return None
        assert standing.version and standing.release
        if self.journal.runtime(environment).find(standing.version) != Deployed(standing.version, digest):
            return None
        event = self.journal.event(standing.release)
        return event if isinstance(event, Release) else None

    def _retire(self, unwanted: Sequence[str]) -> None:
        running = [
            name for name in dict.fromkeys(unwanted) if self.judged_on.standing(name).state != "retired"
        ]
        if running:
            self.shipment.progress.step(f"retiring from {listed(running)}")
            # A stop goes with its runtime, so from here on only the chain holds it.
            record_live_stops(self.journal, required=running)
            self._decide(self.so_far.as_retirement(running), running)
            self.outcomes.append(f"retired from {listed(running)}")
        elif not self.outcomes:
            self.outcomes.append("already retired")

    def _decide(self, event: Event, environments: Sequence[str]) -> None:
        link = self.journal.record(event, lambda ledger: _basis(ledger) == _basis(self.judged_on))
        self.judged_on, self.deciding = link.envelope.ledger, True
        self.journal.settle(required=environments)
        self.deciding = False

    def _closing_report(self) -> Report:
        shipment, so_far, report = self.shipment, self.so_far, self.so_far.report
        outcomes = list(self.outcomes)
        if self.deciding:
            outcomes.append("recorded, and not yet in effect: run this again")
        elif report.blocking:
            outcomes.append(f"not released to {so_far.environment}" if so_far.environment else "not released")
        details = [report.headline] if so_far.tried else self.caveats
        return replace(
            report,
            title="Release",
            headline="; ".join(
                [f"{shipment.agent} at {shipment.commit[:12]} is {listed(outcomes)}", *details]
            ),
            next_step=self.next_step,
            notes=[*report.notes, *self.journal.notes],
            data={
                **report.data,
                "agent": shipment.agent,
                "commit": shipment.commit,
                "digest": so_far.signed.bundle.digest if so_far.signed else None,
                "envelopes": self.journal.written,
                "head_digest": self.journal.last.digest if self.journal.last else None,
            },
        )
