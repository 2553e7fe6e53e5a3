"""A proposal's tool and target, reached through the executor of the bundle that is live."""

from dataclasses import dataclass
from typing import Any

from keel_actions.core.digests import digest_of_json
from keel_actions.core.text import shortened
from keel_actions.harness.proposals import Draft, Proposal, Stamp
from keel_actions.harness.rules import Rulebook
from keel_actions.harness.write_tools import WriteTool, write_tools_of
from keel_actions.release.journal import Journal
from keel_actions.release.live import live_standing, released_spec
from keel_actions.targets.execution import Call, Result
from keel_actions.targets.protocols import Deployed, Runtime
from keel_actions.writes.codes import PROPOSAL_INVALID, PROPOSAL_OUTDATED, STATE_UNREADABLE, WRITE_STOPPED


@dataclass(frozen=True)
class Reading:
    stamp: Stamp
    # Masked, and so fit to show.
    state: Any
    unmet: list[str]


@dataclass(frozen=True)
class Subject:
    draft: Draft
    tool: WriteTool
    rules: Rulebook
    runtime: Runtime
    live: Deployed
    executor: str

    @classmethod
    def of(cls, journal: Journal, draft: Draft, environment: str) -> "Subject":
        """The contract and the code are the signed bundle's, whatever the clone holds."""
        standing = live_standing(journal, environment)
        live = Deployed(str(standing.version), str(standing.bundle))
        spec = released_spec(journal.target.audit, journal.agent, live.bundle)
        tool = write_tools_of(spec).get(draft.action)
        if not (tool and tool.name == draft.action and spec.executor):
            message = f"The live bundle has no write tool {shortened(draft.action)}."
            raise PROPOSAL_INVALID.error(message, "Close it with keel reject.")
        return cls(draft, tool, Rulebook(spec.rules), journal.runtime(environment), live, spec.executor)

    def masked(self, text: str) -> str:
        return shortened(self.rules.conceal(text), 2000)

    def refuse_misfit(self) -> None:
        draft = self.draft
        objection = self.tool.objection(draft.arguments, self.rules)
        if objection or draft.arguments[self.tool.terms.target] != draft.target:
            raise PROPOSAL_INVALID.error(
                objection or "The proposal's target is not the one that its arguments name.",
                "The harness stores no such proposal. Find out what did, and close it with keel reject.",
            )

    def refuse_if_stopped(self) -> None:
        if (note := self.runtime.stopped()) is not None:
            raise WRITE_STOPPED.error(
                f"The agent is stopped, so its proposals do not run: {note}",
                "When the cause is mended, the security seat runs: keel resume",
            )

    def _call(self, **writing: Any) -> Result:
        call = Call(bundle=self.live.bundle, action=self.draft.action, target=self.draft.target, **writing)
        return self.runtime.execute(call, self.executor)

    def read(self) -> Reading:
        result = self._call()
        if cause := result.error or self.tool.broken_by(result.state):
            raise STATE_UNREADABLE.error(
                self.masked(f"The state of {self.draft.target} could not be read: {cause}"),
                f"Check the target, the manifest's access.write, and {self.tool.contract.code_path}.",
            )
        state = result.state
        stamp = Stamp(version=self.rules.conceal(str(state["version"])), digest=digest_of_json(state))
        return Reading(stamp, self.rules.conceal(state), self.tool.unmet(self.draft.arguments, state))

    def write(self) -> Result:
        """Only for the one caller that has consumed a permit."""
        return self._call(arguments=self.draft.arguments, digest=self.draft.state.digest)


def refuse_outdated(journal: Journal, proposal: Proposal) -> None:
    """By the chain, and by the runtime, which may lag behind it."""
    due = journal.ledger.standing(proposal.environment).bundle
    live = due and journal.runtime(proposal.environment).resolve("live")
    if not (live and live.bundle == due == proposal.bundle):
        raise PROPOSAL_OUTDATED.error(
            f"The bundle {proposal.bundle[:12]} proposed this, and is not live in {proposal.environment}.",
            f"Ask the agent again, and close this one: keel reject {proposal.id} -m TEXT",
        )
