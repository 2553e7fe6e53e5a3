"""Asks the live agent, so that a kill loses no question and makes no proposal twice."""

import asyncio
import json
from dataclasses import dataclass, replace

from keel_actions.agent.channel import TransientError
from keel_actions.agent.reply import Reply, Status
from keel_actions.agent.rules import Place
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report
from keel_actions.core.text import counted, shown
from keel_actions.harness.proposals import Draft, Proposal
from keel_actions.harness.rules import Rulebook, json_in
from keel_actions.release.codes import NO_ANSWER
from keel_actions.targets.protocols import Runtime
from keel_actions.writes.codes import RUN_ABANDONED
from keel_actions.writes.records import Records
from keel_actions.writes.runs import MAX_ATTEMPTS, Run, Runs

_TITLE = "Ask"
_AGAIN = "Ask again, which takes up this run."


def _with_proposal(reply: Reply, stored: Proposal) -> Reply:
    """An earlier attempt may have stored another than this reply's, and only the stored one can run."""
    draft = stored.model_dump(mode="json", include={"id", *Draft.model_fields})
    if reply.proposal == draft:
        return reply
    answer = json_in(stored.answer)
    return Reply(status=Status.HUMAN_GO_REQUIRED, answer=answer, proposal=draft, bundle=stored.bundle)


def _report(reply: Reply, witnessed: list[Finding], caveats: list[str]) -> Report:
    answer, proposal, findings = reply.answer, reply.proposal or {}, list(witnessed)
    text = answer if isinstance(answer, str | None) else json.dumps(answer, indent=2, ensure_ascii=False)
    if reply.status is Status.ERROR:
        fix = "Ask again; or mend the cause, and ship."
        findings, text = [*findings, NO_ANSWER.finding(f"The agent failed: {reply.error}", fix)], ""
    proposed = f"Proposed, and not run: {proposal.get('action')} {shown(proposal.get('arguments'))}"
    return Report(
        _TITLE,
        findings,
        headline="; ".join([reply.status, *(f"rule {rule} fired" for rule in reply.rules_fired), *caveats]),
        next_step=f"keel approve {proposal['id']}" if "id" in proposal else "",
        notes=[proposed] if proposal else [],
        text=text or "",
        data=reply.model_dump(mode="json"),
    )


@dataclass(frozen=True)
class Asker:
    runtime: Runtime
    records: Records
    runs: Runs
    rules: Rulebook
    progress: Progress

    def ask(self, question: str) -> Report:
        screened = self.rules.screen(question, Place.QUESTION)
        # What a rule blocks would get through in its masked form, so it is not kept to be asked again.
        with self.runs.taking("" if screened.blocked else screened.value) as run:
            report = self._see_through(run, question)
        if left := sum(1 for _ in self.runs.interrupted()):
            note = f"There is also {counted(left, 'interrupted run')} to take up: keel ask --resume"
            return replace(report, notes=[*report.notes, note])
        return report

    def resume(self) -> Report:
        reports = []
        for run in self.runs.interrupted():
            try:
                reports.append((run.question, self._see_through(run, run.question)))
            except KeelError as error:
                reports.append((run.question, Report(_TITLE, error.findings)))
        parts = [(f"> {question}", each.text, *each.notes, each.next_step) for question, each in reports]
        return Report(
            _TITLE,
            [finding for _, each in reports for finding in each.findings],
            headline=f"took up {counted(len(reports), 'interrupted run')}",
            text="\n\n".join("\n".join(filter(None, lines)) for lines in parts),
            data={"runs": [{"question": question, **each.as_json()} for question, each in reports]},
        )

    def _see_through(self, run: Run, question: str) -> Report:
        if run.attempts and (stored := self.records.find(run.id)):
            return self._finished(run, _with_proposal(Reply(), stored), [], [])
        if not question or run.attempts >= MAX_ATTEMPTS:
            run.finish()
            why = f"after {counted(run.attempts, 'attempt')}" if question else "since a rule blocks it"
            raise RUN_ABANDONED.error(
                f"An interrupted run is given up {why}. It made no proposal.",
                "Find out what cuts it off. Asking again starts a new run.",
            )
        if run.attempts:
            self.progress.step(f"taking up run {run.id}: attempt {run.attempts + 1} of {MAX_ATTEMPTS}")
        try:
            reply, witnessed, caveats = asyncio.run(self._attempt(run, question))
        except TransientError as error:
            raise NO_ANSWER.error(f"The agent did not answer: {error}", _AGAIN) from error
        except KeelError:
            # Refused before it was sent, as by a stop: nothing was interrupted.
            if not run.attempts:
                run.finish()
            raise
        could_be_stored = reply.proposal or reply.status is Status.ERROR or run.attempts > 1
        if could_be_stored and (stored := self.records.find(run.id)):
            reply = _with_proposal(reply, stored)
        if reply.retryable:
            return _report(reply, witnessed, caveats)
        return self._finished(run, reply, witnessed, caveats)

    async def _attempt(self, run: Run, question: str) -> tuple[Reply, list[Finding], list[str]]:
        async with self.runtime.open("live") as agent:
            reply = await agent.channel.ask(question, run.attempt())
            self.progress.detail("the agent printed", agent.printed)
            return reply, list(agent.witnessed()), agent.setting.caveats

    def _finished(self, run: Run, reply: Reply, witnessed: list[Finding], caveats: list[str]) -> Report:
        # Said while the run is still stored: whoever has not seen this may ask again.
        if reply.proposal:
            self.progress.step(f"proposal {run.id} is stored")
        run.finish()
        return _report(reply, witnessed, caveats)
