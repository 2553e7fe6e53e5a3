"""Asks the live agent."""

import asyncio
import uuid

from keel_actions.agent.channel import Setting, TransientError
from keel_actions.agent.reply import Reply
from keel_actions.evidence.ledger import Standing
from keel_actions.release.codes import NO_ANSWER, NOT_LIVE
from keel_actions.release.journal import Journal
from keel_actions.targets.protocols import Runtime


def not_live(agent: str, environment: str) -> Exception:
    return NOT_LIVE.error(
        f"{agent} has no live release in {environment}.",
        "Ship one with keel ship, or name another --environment.",
    )


def live_standing(journal: Journal, environment: str) -> Standing:
    standing = journal.ledger.standing(environment)
    if standing.state != "live":
        raise not_live(journal.agent, environment)
    return standing


def ask_live(runtime: Runtime, question: str) -> tuple[Reply, Setting]:
    async def ask() -> tuple[Reply, Setting]:
        async with runtime.open("live") as agent:
            return await agent.channel.ask(question, str(uuid.uuid4())), agent.setting

    try:
        return asyncio.run(ask())
    except TransientError as error:
        raise NO_ANSWER.error(f"The agent did not answer: {error}", "Ask again.") from error
