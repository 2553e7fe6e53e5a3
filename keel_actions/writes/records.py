"""An agent's proposals, and what is stored about each: permits, one decision, and where its ending is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import AwareDatetime, ValidationError

from keel_actions.core.codes import USAGE
from keel_actions.core.digests import digest_of
from keel_actions.core.model import Model
from keel_actions.core.storage import Store
from keel_actions.evidence.events import Rejection
from keel_actions.evidence.permit import Permit
from keel_actions.harness.proposals import ID, Proposal, proposal_key
from keel_actions.seats.records import SeatSignature
from keel_actions.writes.codes import PERMIT_INVALID, PROPOSAL_INVALID, RECORD_DAMAGED

M = TypeVar("M", bound=Model)

_UPGRADE = "Upgrade Keel if a newer one wrote it."
_FILE = re.compile(f"({ID})\\.json")


class SignedPermit(Model):
    permit: Permit
    signed: SeatSignature


class Decision(Model):
    """A proposal gets one, ever. Writing it is the race that executors and rejections all run."""

    format: Literal[1] = 1
    at: AwareDatetime
    # The chain's length then. The receipt or the rejection comes later in it.
    sequence: int
    taken: SignedPermit | Rejection


class Ending(Model):
    """Spares a search of the chain, which remains the authority."""

    format: Literal[1] = 1
    sequence: int


@dataclass(frozen=True)
class Records:
    store: Store
    agent: str

    def _key(self, kind: str, proposal: str) -> str:
        return f"{self.agent}/writes/{kind}/{proposal}.json"

    def ids(self, kind: Literal["proposals", "decisions", "endings"]) -> set[str]:
        prefix = f"{self.agent}/writes/{kind}/"
        return {found[1] for key in self.store.keys(prefix) if (found := _FILE.fullmatch(key, len(prefix)))}

    def exists(self, proposal: str) -> bool:
        return self.store.get(proposal_key(self.agent, proposal)) is not None

    def find(self, proposal: str) -> Proposal | None:
        key = proposal_key(self.agent, proposal)
        if (data := self.store.get(key)) is None:
            return None
        try:
            found = Proposal.model_validate_json(data)
            if (found.agent, found.id) == (self.agent, proposal):
                return found
        except ValidationError:
            pass
        fix = f"{_UPGRADE} If not, find out who did, and close it: keel reject {proposal} -m TEXT"
        message = f"This is not proposal {proposal} of {self.agent}."
        raise PROPOSAL_INVALID.error(message, fix, path=self.store.locate(key))

    def absent(self, proposal: str) -> Exception:
        return USAGE.error(f"{self.agent} has no proposal {proposal} here.", "List them: keel approve")

    def proposal(self, proposal: str) -> Proposal:
        if found := self.find(proposal):
            return found
        raise self.absent(proposal)

    def add_permit(self, signed: SignedPermit) -> None:
        data = signed.model_dump_json().encode()
        self.store.put_once(self._key("permits", f"{signed.permit.proposal}/{digest_of(data)}"), data)

    def permit_keys(self, proposal: str) -> Iterator[str]:
        return self.store.keys(f"{self.agent}/writes/permits/{proposal}/")

    def permit(self, key: str) -> SignedPermit:
        try:
            return SignedPermit.model_validate_json(self.store.get(key) or b"")
        except ValidationError as error:
            fix = f"{_UPGRADE} If not, have a new one signed."
            raise PERMIT_INVALID.error("This is not a permit.", fix, path=self.store.locate(key)) from error

    def decide(self, proposal: str, decision: Decision) -> bool:
        """The conditional write. False for all but one caller."""
        return self.store.put_once(self._key("decisions", proposal), decision.model_dump_json().encode())

    def decision(self, proposal: str) -> Decision | None:
        return self._read(self._key("decisions", proposal), Decision)

    def end(self, proposal: str, sequence: int) -> None:
        data = Ending(sequence=sequence).model_dump_json().encode()
        self.store.put_once(self._key("endings", proposal), data)

    def ending(self, proposal: str) -> Ending | None:
        return self._read(self._key("endings", proposal), Ending)

    def _read(self, key: str, model: type[M]) -> M | None:
        data = self.store.get(key)
        try:
            return None if data is None else model.model_validate_json(data)
        except ValidationError as error:
            fix = f"{_UPGRADE} If not, treat it as an incident; the proposal does not run."
            raise RECORD_DAMAGED.error("This cannot be read.", fix, path=self.store.locate(key)) from error
