"""Observations shared by all runs on one bundle, so that a rerun adds evidence and never replaces it.

A miss is written as it happens, with every try before it, and a run reads the pool again after its last
write. So killing a run loses no miss, and of two that race the later one sees the earlier one's.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from keel_actions.core.digests import digest_of_json
from keel_actions.core.model import Count, Model
from keel_actions.core.storage import Store
from keel_actions.core.text import shortened
from keel_actions.evals.codes import POOL_UNUSABLE
from keel_actions.evals.row import MISS, MISSES_TO_FAIL, PASS, Marks, Row, Tally

M = TypeVar("M", bound=BaseModel)

# Each write waits this much longer than the one before, so that a suite that fails throughout makes few.
_SECONDS_ADDED_PER_WRITE = 0.01


@dataclass(frozen=True)
class Records:
    store: Store
    prefix: str
    # The digest of the bundle that is asked.
    bundle: str

    def key(self, *parts: str) -> str:
        return "/".join([*filter(None, self.prefix.split("/")), *parts])


class Shelf(Generic[M]):
    """A folder of the store that many runs add to."""

    def __init__(self, records: Records, name: str, subject: object, model: type[M]) -> None:
        self.store, self.model = records.store, model
        self.folder = records.key(name, digest_of_json(subject)[:32], "")
        self.seen: set[str] = set()

    def add(self, record: M) -> None:
        key = f"{self.folder}{os.urandom(16).hex()}.json"
        self.seen.add(key)
        if not self.store.put_once(key, record.model_dump_json().encode()):
            raise FileExistsError(key)

    def news(self) -> list[M]:
        """What others have added since the last call."""
        keys = [key for key in self.store.keys(self.folder) if key not in self.seen]
        self.seen.update(keys)
        return [self.model.model_validate_json(self.store.get(key) or b"") for key in keys]


class Batch(Model):
    format: Literal[1] = 1
    run: str
    # A golden's digest, its first tries, its retests, and its most tokens. Never any of an answer.
    tries: list[tuple[str, Marks, Marks, Count]]


class Pool:
    def __init__(self, records: Records, conditions: object) -> None:
        self.shelf = Shelf(records, "pools", [records.bundle, conditions], Batch)
        self.run = os.urandom(8).hex()
        self.unwritten: list[tuple[str, str, str, int]] = []
        self.writer: asyncio.Task[None] | None = None
        self.writes = 0
        self.hurry = asyncio.Event()
        # Run -> digest -> [first tries, retests].
        self.others: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(lambda: ["", ""]))
        self.peak_tokens: dict[str, int] = defaultdict(int)

    def add(self, digest: str, mark: str, *, retest: bool, tokens: int) -> None:
        self.unwritten.append((digest, "" if retest else mark, mark if retest else "", tokens))
        if mark == MISS and self.writer is None:
            self.writer = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while True:
            batch, self.unwritten = Batch(run=self.run, tries=self.unwritten), []
            await asyncio.to_thread(self.shelf.add, batch)
            self.writes += 1
            if not any(MISS in first + retest for _, first, retest, _ in self.unwritten):
                break
            hurried = asyncio.create_task(self.hurry.wait())
            await asyncio.wait([hurried], timeout=self.writes * _SECONDS_ADDED_PER_WRITE)
            hurried.cancel()
        self.writer = None

    async def exchange(self, rows: Iterable[Row]) -> None:
        """Write all that this run has seen, then give the rows all that others have."""
        try:
            self.hurry.set()
            if self.writer:
                await self.writer
            if self.unwritten:
                await self._write()
            self.hurry.clear()
            batches = await asyncio.to_thread(self.shelf.news)
        except Exception as error:
            raise POOL_UNUSABLE.error(
                f"The pool at {self.shelf.store.locate(self.shelf.folder)} cannot be read or added to:"
                f" {shortened(str(error), 400)}",
                "Mend the store or the access to it, and run again.",
            ) from error
        for batch in batches:
            for digest, first, retests, tokens in batch.tries:
                marks = self.others[batch.run][digest]
                marks[:] = marks[0] + first, marks[1] + retests
                self.peak_tokens[digest] = max(self.peak_tokens[digest], tokens)
        if batches:
            self._share(rows)

    def _share(self, rows: Iterable[Row]) -> None:
        # A golden that was down, or a run in which most were, says nothing about a shallow drop. Those
        # misses still stand against each golden, which can outweigh them in one healthy run.
        runs = [
            (run, Tally.of("".join(first for first, _ in run.values())).rate <= 0.5)
            for run in self.others.values()
        ]
        for row in rows:
            row.pooled = row.pooled_first_tries = ""
            row.peak_tokens = max(row.peak_tokens, self.peak_tokens[row.digest])
            for run, mostly_up in runs:
                first, retests = run.get(row.digest, ("", ""))
                tries = first + retests
                row.pooled += tries
                if mostly_up and (PASS in tries or len(tries) < MISSES_TO_FAIL):
                    row.pooled_first_tries += first
