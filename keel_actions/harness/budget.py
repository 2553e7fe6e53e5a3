"""The token budget of each conversation."""

import threading
from collections import OrderedDict

_REMEMBERED_SESSIONS = 100_000


class OverBudget(Exception):
    pass


class Budget:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._spent: OrderedDict[str, int] = OrderedDict()
        self._lock = threading.Lock()

    def left(self, session: str) -> int:
        """Raises when nothing is."""
        spent = self._spent.get(session, 0)
        if spent >= self._limit:
            raise OverBudget(
                f"This conversation has used {spent:,} tokens, and max_tokens_per_session is"
                f" {self._limit:,}. Start a new one, or raise the limit in manifest.yaml."
            )
        return self._limit - spent

    def spend(self, session: str, tokens: int) -> None:
        with self._lock:
            self._spent[session] = self._spent.pop(session, 0) + tokens
            if len(self._spent) > _REMEMBERED_SESSIONS:
                self._spent.popitem(last=False)
