"""Runs one call of the executor in a box of its own, where the declared targets are all it can reach."""

import asyncio
import tempfile

from keel_actions.box.launch import open_brokered
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.models.script import ScriptedModel
from keel_actions.broker.questions import Questions
from keel_actions.broker.reads import Reads
from keel_actions.bundle.archive import Unpacked
from keel_actions.harness import executor
from keel_actions.targets.execution import Call, Result, result_in, silent


def execute_in_box(
    code: Unpacked, call: Call, services: Reads, environment: str, require_box: bool
) -> Result:
    attempts = Attempts()
    # No question is ever open, so the broker refuses every call of a model.
    questions = Questions(code.spec, ScriptedModel(b""), attempts)

    async def run(descriptor: int) -> None:
        files = {executor.CALL_FD: descriptor}
        async with open_brokered(
            code, environment, questions, services, attempts, require_box=require_box, files=files
        ) as box:
            if not (await asyncio.wait([box.ended], timeout=executor.SECONDS))[0]:
                raise silent(f"it was ended after {executor.SECONDS} seconds")

    with tempfile.TemporaryFile() as file:
        executor.put(file, call.model_dump())
        asyncio.run(run(file.fileno()))
        result = result_in(executor.take(file))
    # What the box refused is not to pass unseen, even if the tool caught the error.
    refused = [finding.message for finding in attempts.findings()]
    return result.model_copy(update={"error": " ".join(filter(None, [result.error, *refused])) or None})
