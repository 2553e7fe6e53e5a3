"""The App's eval-gate. It asks no golden: it believes a verified envelope for the tree that would land."""

from collections.abc import Sequence
from dataclasses import replace

from keel_actions.core.findings import Finding, KeelError, Nature, Verdict
from keel_actions.core.report import Report
from keel_actions.evals.gate import check_claim, judge
from keel_actions.evals.summary import report_of
from keel_actions.evidence.chain import Chain
from keel_actions.evidence.codes import EVIDENCE_ALTERED, EVIDENCE_UNREADABLE
from keel_actions.evidence.envelope import TrialEnvelope
from keel_actions.fleet.codes import ENVELOPE_AWAITED
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.ruleset import EVAL_GATE
from keel_actions.github.codes import JOB_UNFINISHED
from keel_actions.policy.backend import Backend


def without_eval(check: Report) -> Report | None:
    """The gate's answer where agent.yml asks no golden either."""
    if check.data.get("recovery_only") and not check.blocking:
        headline = (
            "No golden is asked: rulings alone judge a change to seats, keys, environments or retirement."
        )
        return Report(EVAL_GATE, headline=headline)
    if check.data.get("eval_can_run") and not check.data.get("recovery_only"):
        return None
    finding = JOB_UNFINISHED.finding(
        "No golden is asked while platform-check stands as it does.", "Do what platform-check says."
    )
    return Report(EVAL_GATE, [finding])


def awaiting(agent: Enrolment, tree: str) -> Report:
    finding = ENVELOPE_AWAITED.finding(
        f"No eval has left a verified envelope for the tree {tree[:12]}, which this would make of"
        f" {agent.default_branch}.",
        "Wait for the keel workflow's eval-gate job. If it has ended: update a branch that is behind"
        f" {agent.default_branch}; push a fork's change to a branch here; or run the job again.",
    )
    return Report(EVAL_GATE, [finding])


def _binds(trial: TrialEnvelope, agent: Enrolment, tree: str, backend: Backend) -> bool:
    results = trial.judged.results
    if results is None or results.shard:
        return False
    # Bedrock's model is the manifest's, and a script is a file: the tree binds both.
    same_model = backend.kind in ("script", "bedrock") or results.setting.model == backend.model
    return same_model and (trial.agent, trial.origin.get("repository_id"), trial.tree, trial.backend) == (
        agent.name,
        agent.repository_id,
        tree,
        backend.kind,
    )


def _report(trial: TrialEnvelope, place: str) -> Report:
    results = trial.judged.results
    assert results is not None
    from_rows = {finding.code for finding in judge(results)}
    outside = [
        Finding(
            each.code,
            each.severity,
            each.message,
            "The summary of the eval-gate job has the detail.",
            each.path,
            nature=Nature.FAULT if trial.judged.verdict is Verdict.RED else Nature.UNKNOWN,
        )
        for each in trial.judged.findings
        if each.code not in from_rows
    ]
    report = report_of(results, [*check_claim(results), *outside], notes=[f"Envelope: {place}"])
    if report.verdict is Verdict.GREEN and {trial.judged.verdict, results.verdict} != {Verdict.GREEN}:
        finding = JOB_UNFINISHED.finding("The envelope is not GREEN.", "See the eval-gate job's summary.")
        report = replace(report, findings=[finding])
    return replace(report, title=EVAL_GATE)


def from_envelopes(
    chain: Chain, keys: Sequence[str], agent: Enrolment, tree: str, backend: Backend
) -> Report:
    """The newest that binds decides, by its signed time. A later one that does not verify blocks."""
    binding, refused = {}, {}
    for key in keys:
        try:
            if _binds(trial := chain.trial(key), agent, tree, backend):
                binding[key] = trial
        except KeelError as error:
            if error.findings[0].code not in (EVIDENCE_ALTERED.name, EVIDENCE_UNREADABLE.name):
                raise
            refused[key] = error.findings
    newest = max(binding, key=lambda key: binding[key].at, default="")
    if later := [finding for key in refused if key > newest for finding in refused[key]]:
        return Report(EVAL_GATE, later)
    return _report(binding[newest], chain.store.locate(newest)) if newest else awaiting(agent, tree)
