"""The registry: one row an agent and environment, saying what is live. The chain is the authority."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, Protocol

from keel_actions.core.model import Model
from keel_actions.core.seat import Seat


class ChainHead(Model):
    sequence: int
    digest: str


class Row(Model):
    format: Literal[1] = 1
    agent: str
    environment: str
    # The newest envelope when the row was written, which shows if the chain is later cut short.
    head: ChainHead
    updated: datetime
    state: Literal["live", "none", "retired"]
    commit: str | None = None
    bundle: str | None = None
    version: str | None = None
    model: str | None = None
    seats: dict[Seat, tuple[str, ...]] = {}


class Registry(Protocol):
    def rows(self, agent: str | None = None) -> Iterator[Row]: ...

    def put(self, row: Row) -> None:
        """Write the row, unless the stored one has a head with a higher sequence: then do nothing."""
