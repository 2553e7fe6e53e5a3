"""Conversations by session id."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

# Takes a question and AgentCore's request context, and gives the answer.
Conversation = Callable[[str, Any], Any]


class StartError(Exception):
    """The agent cannot start, for a reason that needs no traceback."""


@dataclass
class _Session:
    conversation: Conversation | None = None
    users: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Sessions:
    """Turns of one session run one after another. Past `kept`, the longest idle session is forgotten."""

    def __init__(self, begin: Callable[[str], Conversation], kept: int) -> None:
        self._begin, self._kept = begin, kept
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def conversation(self, name: str) -> Iterator[Conversation]:
        with self._lock:
            session = self._sessions.setdefault(name, _Session())
            session.users += 1
        try:
            with session.lock:
                session.conversation = session.conversation or self._begin(name)
                yield session.conversation
        finally:
            with self._lock:
                session.users -= 1
                self._sessions.move_to_end(name)
                idle = next((key for key, each in self._sessions.items() if not each.users), name)
                if len(self._sessions) > self._kept and idle != name:
                    del self._sessions[idle]
