"""Asks the goldens of a bundle where it would run, behind the `candidate` endpoint."""

import asyncio
from dataclasses import dataclass, replace

from keel_actions.agent.channel import Channel
from keel_actions.agent.files import AgentFiles
from keel_actions.agent.reply import Reply
from keel_actions.bundle.archive import Bundle
from keel_actions.core.progress import Progress
from keel_actions.evals.run import Evaluated, History, Records, evaluate
from keel_actions.release.journal import Journal, OvertakenError, raced


@dataclass(frozen=True)
class Tried:
    version: str
    evaluated: Evaluated
    history: History


@dataclass
class _OnlyFrom:
    """A racing release can move `candidate`, and its answers must not count for this bundle."""

    bundle: str
    channel: Channel
    overtaken: bool = False

    async def ask(self, prompt: str, session: str) -> Reply:
        reply = await self.channel.ask(prompt, session)
        if reply.bundle not in (None, self.bundle):
            self.overtaken = True
            raise raced()
        return reply


def try_candidate(
    journal: Journal, environment: str, bundle: Bundle, files: AgentFiles, progress: Progress
) -> Tried:
    runtime = journal.runtime(environment)
    progress.step(f"deploying the candidate to {environment}")
    deployed = runtime.upload(bundle, files.script, files.fixtures)
    runtime.point("candidate", deployed.version)
    records = Records(
        journal.target.records, f"{journal.agent}/release/records/{environment}/", bundle.digest
    )

    async def ask_goldens() -> Tried:
        async with runtime.open("candidate") as agent:
            history = journal.history(agent.setting.backend)
            channel = _OnlyFrom(bundle.digest, agent.channel)
            progress.step("asking the goldens")
            try:
                evaluated = await evaluate(
                    files,
                    replace(agent, channel=channel),
                    history=history,
                    records=records,
                    progress=progress,
                )
            finally:
                if channel.overtaken:
                    raise OvertakenError
            return Tried(deployed.version, evaluated, history)

    tried = asyncio.run(ask_goldens())
    if runtime.resolve("candidate") != deployed:
        raise OvertakenError
    return tried
