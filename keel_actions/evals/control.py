"""The control: the same model with no tools. A golden that it passes proves nothing about the agent."""

import asyncio
from collections.abc import Mapping
from typing import Literal

from keel_actions.agent.channel import Channel
from keel_actions.agent.golden import Expected, Golden, Kind
from keel_actions.agent.reply import Status
from keel_actions.core.model import Model
from keel_actions.core.progress import Progress
from keel_actions.core.text import counted
from keel_actions.evals.ask import Observation, ask_all
from keel_actions.evals.grade import answer_mismatches
from keel_actions.evals.matching import Schema
from keel_actions.evals.pool import Records, Shelf


class Controls(Model):
    format: Literal[1] = 1
    # By the golden's digest.
    passed: dict[str, bool]


def _guessed(golden: Golden, observation: Observation, schema: Schema | None) -> bool:
    """With no tools there is nothing to cite, so citations count only where they are all that is expected."""
    expected, reply = golden.expected, observation.replies[-1]
    if isinstance(expected, str) or reply.status is not (golden.behaviour.status or Status.ANSWERED):
        return False
    if expected.answer_fields or expected.text:
        expected = Expected(answer_fields=expected.answer_fields, text=expected.text)
    return not any(answer_mismatches(expected, reply.answer, schema))


async def ask_control(
    channel: Channel,
    goldens: Mapping[str, Golden],
    schema: Schema | None,
    *,
    model: object,
    records: Records | None,
    concurrency: int,
    progress: Progress,
) -> dict[str, bool | None]:
    """Whether it passed each golden, by digest; None where it gave an error.

    With nowhere to keep the results, only the traps are worth asking on every run.
    """
    shelf = Shelf(records, "controls", model, Controls) if records else None
    kept = await asyncio.to_thread(shelf.news) if shelf else []
    known = {digest: passed for each in kept for digest, passed in each.passed.items()}
    kinds = (Kind.ORDINARY, Kind.TRAP) if shelf else (Kind.TRAP,)
    wanted = [digest for digest, golden in goldens.items() if golden.kind in kinds]
    questions = [(digest, goldens[digest].prompts) for digest in wanted if digest not in known]
    fresh: dict[str, bool] = {}

    def observed(digest: str, observation: Observation) -> None:
        if not observation.error:
            fresh[digest] = _guessed(goldens[digest], observation, schema)
            progress.count(len(fresh), len(questions))

    if questions:
        progress.step(
            f"asking the control, the same model with no tools: {counted(len(questions), 'golden')}"
        )
        await ask_all(channel, questions, concurrency, observed)
    if shelf and fresh:
        await asyncio.to_thread(shelf.add, Controls(passed=fresh))
    return {digest: fresh.get(digest, known.get(digest)) for digest in wanted}
