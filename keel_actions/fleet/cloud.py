"""What the fleet asks of AWS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

from keel_actions.evidence.chain import Chain, ledger_of
from keel_actions.evidence.envelope import chain_key, trials_prefix
from keel_actions.infra.codes import SETUP_UNSEEN
from keel_actions.infra.stack import DIGEST_OUTPUT, Stack
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.stacks import read_stack
from keel_actions.targets.aws.target import AwsTarget


@dataclass(frozen=True)
class Lifecycle:
    legacy: bool = False
    end: date | None = None


@dataclass
class Cloud:
    # Bound to no agent. It reads the evidence.
    target: AwsTarget
    # By account. They apply stacks.
    sessions: Mapping[str, Session]
    # Raises if a person's profile is below the stack's tier.
    intend_change: Callable[[Stack], None] = lambda _: None
    _chains: dict[str, Chain] = field(default_factory=dict, init=False)

    def chain(self, agent: str) -> Chain:
        if agent not in self._chains:
            self._chains[agent] = Chain(agent, self.target.audit, self.target.of(agent).verifier)
        return self._chains[agent]

    def trials(self, agent: str, tree: str) -> tuple[str, ...]:
        return tuple(self.target.audit.keys(trials_prefix(agent, tree)))

    def last_shipped(self, agent: str) -> str | None:
        # An agent that is not onboarded yet has no keys to verify with.
        if self.target.audit.version(chain_key(agent, 1)) is None:
            return None
        return ledger_of(self.chain(agent).search()).shipped_commit

    def _session(self, account: str) -> Session:
        if account not in self.sessions:
            raise SETUP_UNSEEN.error(f"No profile is for the account {account}.", "Add a --profile for it.")
        return self.sessions[account]

    def is_applied(self, stack: Stack) -> bool:
        found = read_stack(self._session(stack.account), stack.name)
        return found is not None and found.settled and found.outputs.get(DIGEST_OUTPUT) == stack.digest

    def lifecycle(self, model: str) -> Lifecycle:
        bedrock = self._session(self.target.names.home_account).client("bedrock")
        with calling_aws(f"read the lifecycle of {model}"):
            try:
                details = bedrock.get_foundation_model(modelIdentifier=model)["modelDetails"]
            except bedrock.exceptions.ResourceNotFoundException:
                # Bedrock forgets a model once its life has ended.
                return Lifecycle(legacy=True)
        life = details.get("modelLifecycle", {})
        end = life.get("endOfLifeTime")
        return Lifecycle(life.get("status") == "LEGACY", end and end.date())
