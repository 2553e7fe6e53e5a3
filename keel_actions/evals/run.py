"""One eval: ask, grade and consult the gate in rounds until it has enough, then let it rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from keel_actions.agent.channel import RunningAgent
from keel_actions.agent.files import FIXTURES, AgentFiles
from keel_actions.agent.golden import Golden
from keel_actions.core.findings import Finding, KeelError, Verdict
from keel_actions.core.parsing import line_of
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report
from keel_actions.core.text import counted
from keel_actions.evals.ask import Observation, ask_all
from keel_actions.evals.control import ask_control
from keel_actions.evals.gate import Try, next_round, recall, verdict_of
from keel_actions.evals.grade import (
    KEPT_CHARACTERS,
    Mismatch,
    grade,
    grading_digest,
    tokens_of,
    unreported_usage,
)
from keel_actions.evals.matching import Schema
from keel_actions.evals.pool import Pool, Records
from keel_actions.evals.result import EvalResult, History, Shard
from keel_actions.evals.row import MISS, PASS, Outcome, Row, outcome
from keel_actions.evals.summary import report_of

__all__ = ["CONCURRENCY", "Evaluated", "History", "Records", "Shard", "evaluate"]

CONCURRENCY = 8
_DIFFERENCES_KEPT = 5


class Evaluated(NamedTuple):
    result: EvalResult
    report: Report


@dataclass
class _Measurement:
    goldens: dict[str, Golden]
    rows: list[Row]
    schema: Schema | None
    pool: Pool | None
    progress: Progress
    # By id: the first try that missed, as the agent gave it.
    mismatches: dict[str, Sequence[Mismatch]] = field(default_factory=dict)
    # The ids whose error is in the agent's own words.
    complained: set[str] = field(default_factory=set)
    done: int = 0
    planned: int = 0

    async def complete(self, agent: RunningAgent, samples: int, concurrency: int) -> None:
        await self._exchange()
        going = True
        while going and (tries := next_round(self.rows, samples)):
            count = counted(len({each.row.id for each in tries}), "golden")
            self.progress.step(f"{'retesting' if tries[0].retest else 'asking'} {count}")
            self.done, self.planned = 0, len(tries)
            questions = ((each, self.goldens[each.row.id].prompts) for each in tries if not each.row.error)
            try:
                going = await ask_all(agent.channel, questions, min(concurrency, len(tries)), self._observed)
            finally:
                self.progress.count(self.planned, self.planned)
                await self._exchange()

    async def _exchange(self) -> None:
        if self.pool:
            await self.pool.exchange(self.rows)

    def _observed(self, asked: Try, observation: Observation) -> None:
        row, replies = asked.row, observation.replies
        if observation.error:
            row.error = observation.error[:KEPT_CHARACTERS]
            if observation.from_agent:
                self.complained.add(row.id)
        else:
            mismatches, unknown = grade(self.goldens[row.id], replies, self.schema)
            if mismatches:
                self.mismatches.setdefault(row.id, mismatches[:_DIFFERENCES_KEPT])
            if mismatches or not unknown:
                self._count(asked, MISS if mismatches else PASS, observation)
            else:
                row.error = unknown
        self.done += 1
        self.progress.count(self.done, self.planned)

    def _count(self, asked: Try, mark: str, observation: Observation) -> None:
        row, tokens = asked.row, [tokens_of(reply) for reply in observation.replies]
        if asked.retest:
            row.retests += mark
        else:
            row.first_tries += mark
            row.latencies_ms += (observation.latency_ms,)
        row.tokens += sum(tokens)
        row.peak_tokens = max(row.peak_tokens, *tokens)
        row.tokens_unreported |= unreported_usage(observation.replies)
        if self.pool:
            self.pool.add(row.digest, mark, retest=asked.retest, tokens=max(tokens))

    def explain(self, files: AgentFiles, secrets: Sequence[str]) -> None:
        """Put what went wrong into the rows: the only way that any of an agent's text gets there."""
        troubled = [row for row in self.rows if row.error or MISS in row.tries + row.pooled]
        if not troubled:
            return
        from keel_actions.evals.redact import Redactor  # Slow to import, and a clean run needs none.

        redactor = Redactor(files, secrets, missed=self.mismatches.keys())
        paths = {golden.id: path for path, golden in files.active_goldens.items()}
        contents = files.tree.read_all(paths[name] for name in self.mismatches)
        for row in troubled:
            row.path = paths[row.id]
            if row.error:
                row.error = redactor.error(row.error, row.kind, from_agent=row.id in self.complained)
            if mismatches := self.mismatches.get(row.id):
                row.differences = tuple(redactor.difference(each, row.kind) for each in mismatches)
                row.line = line_of(contents[row.path], mismatches[0].location)


def concluded(
    draft: EvalResult,
    outside: Sequence[Finding],
    *,
    last: EvalResult | None = None,
    notes: Sequence[str] = (),
) -> Evaluated:
    verdicts = {finding.code: Report("", [finding]).verdict for finding in outside}
    draft = draft.model_copy(update={"outside": verdicts})
    result = draft.model_copy(update={"verdict": verdict_of(draft)})
    return Evaluated(result, report_of(result, outside, last=last, notes=notes))


def _scope(files: AgentFiles, rows: Sequence[Row], history: History | None) -> Iterator[str]:
    if retired := len(files.goldens) - len(files.active_goldens):
        yield f"Retired, and not asked: {counted(retired, 'golden')}."
    samples = files.thresholds.samples
    if history is None and any(
        outcome(row, samples) is Outcome.FAILED and not row.kind.guards for row in rows
    ):
        yield "No releases are on record here, so every golden gates, also one that has never passed."


async def evaluate(
    files: AgentFiles,
    agent: RunningAgent,
    *,
    history: History | None,
    records: Records | None,
    concurrency: int = CONCURRENCY,
    progress: Progress,
    shard: Shard | None = None,
    secrets: Sequence[str] = (),
) -> Evaluated:
    """With no history every golden gates. `secrets` are values that must never be shown.

    Files that cannot be read raise KeelError. An agent or a pool that fails gives an UNMEASURED result.
    """
    active, thresholds, _ = files.active_goldens, files.thresholds, files.rules
    pin = (
        files.manifest.model.invoked_id
        if files.manifest_path in files.tree.entries and files.manifest
        else None
    )
    files.refuse_problems()
    chosen = sorted(active.values(), key=lambda golden: golden.id)
    goldens = {golden.id: golden for golden in (chosen[shard.number - 1 :: shard.of] if shard else chosen)}
    rows = [Row(golden.id, golden.kind, grading_digest(golden)) for golden in goldens.values()]
    if history:
        recall(rows, history)
    model = [agent.setting.backend, agent.setting.model, pin]
    # Fixtures shape the answers too, and are not in the bundle.
    fixtures = {path: files.tree.entries[path].oid for path in files.tree.under(FIXTURES)}
    pool = Pool(records, [model, fixtures]) if records else None
    measurement = _Measurement(goldens, rows, files.answer_schema, pool, progress)
    outside: list[Finding] = []
    try:
        await measurement.complete(agent, thresholds.samples, concurrency)
    except KeelError as error:
        outside += error.findings
    measurement.explain(files, secrets)

    control: dict[str, bool | None] = {}
    notes = [*_scope(files, rows, history)]
    if agent.control and not outside and not any(row.error for row in rows):
        try:
            control = await ask_control(
                agent.control,
                {row.digest: goldens[row.id] for row in rows},
                files.answer_schema,
                model=model,
                records=records,
                concurrency=concurrency,
                progress=progress,
            )
        except Exception as error:  # The control never gates, whatever befalls it.
            notes.append(f"The control could not be asked or kept ({type(error).__name__}).")
    if unanswered := list(control.values()).count(None):
        notes.append(f"The control gave no answer for {counted(unanswered, 'golden')}.")

    draft = EvalResult(
        verdict=Verdict.UNMEASURED,
        setting=agent.setting,
        pin=pin,
        bundle=records.bundle if records else None,
        thresholds=thresholds,
        first_release=history is not None and history.last is None,
        shard=shard,
        rows=tuple(rows),
        control_passed=tuple(row.id for row in rows if control.get(row.digest)),
    )
    return concluded(
        draft, [*outside, *agent.witnessed()], last=history.last if history else None, notes=notes
    )
