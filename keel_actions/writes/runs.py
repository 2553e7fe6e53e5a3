"""Questions that `keel ask` has begun and not finished. They stay on this machine, which can erase them."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from keel_actions.core.files import replace_file
from keel_actions.core.model import Model
from keel_actions.harness.proposals import RUN_SESSION, new_id
from keel_actions.writes.codes import RUN_ABANDONED

MAX_ATTEMPTS = 3
_FILE = "run.json"


class _Stored(Model):
    format: Literal[1] = 1
    # Masked as the agent's rules mask it, which is all that the agent would get of it.
    question: str
    attempts: int = 0


@dataclass
class Run:
    folder: Path
    question: str
    attempts: int

    @property
    def id(self) -> str:
        return self.folder.name

    def save(self) -> None:
        stored = _Stored(question=self.question, attempts=self.attempts)
        replace_file(self.folder / _FILE, stored.model_dump_json().encode(), mode=0o600)

    def attempt(self) -> str:
        """Counts one, and gives its session. A new one, since an old one may be stuck in mid-turn."""
        self.attempts += 1
        self.save()
        return f"{RUN_SESSION}{self.id}-{new_id()}"

    def finish(self) -> None:
        (self.folder / _FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def _held(folder: Path, *, wait: bool) -> Iterator[bool]:
    """The lock ends with its process, which is how an interrupted run differs from one under way."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def _load(folder: Path) -> Run | None:
    try:
        stored = _Stored.model_validate_json((folder / _FILE).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        fix = f"Upgrade Keel, or delete its folder. Any proposal that it made has the id {folder.name}."
        raise RUN_ABANDONED.error("This stored run cannot be read.", fix, path=str(folder / _FILE)) from error
    return Run(folder, stored.question, stored.attempts)


@dataclass(frozen=True)
class Runs:
    """Of one agent in one environment, on one target."""

    folder: Path

    def interrupted(self) -> Iterator[Run]:
        """Each is held until the next is asked for."""
        for folder in sorted(self.folder.glob("*/")):
            with _held(folder, wait=False) as held:
                if held and (run := _load(folder)):
                    yield run

    @contextmanager
    def taking(self, question: str) -> Iterator[Run]:
        """The interrupted run of this question, or else a new one."""
        for run in self.interrupted():
            if run.question == question:
                yield run
                return
        run = Run(self.folder / new_id(), question, 0)
        run.folder.mkdir(parents=True)
        with _held(run.folder, wait=True):
            run.save()
            yield run
