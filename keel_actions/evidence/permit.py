"""What a person signs to let one proposed write run. Receipts store it, so its shape is a format."""

from typing import Literal

from pydantic import AwareDatetime

from keel_actions.core.digests import canonical
from keel_actions.harness.proposals import Draft


class Permit(Draft):
    format: Literal[1] = 1
    proposal: str
    agent: str
    environment: str
    bundle: str
    expires: AwareDatetime
    reason: str

    @property
    def payload(self) -> bytes:
        return canonical(self.model_dump(mode="json"))
