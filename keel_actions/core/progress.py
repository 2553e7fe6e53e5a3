"""How a long step tells its caller where it is."""

from collections.abc import Callable
from typing import Protocol


class Progress(Protocol):
    def step(self, text: str) -> None: ...

    def count(self, done: int, total: int) -> None: ...

    def detail(self, title: str, text: Callable[[], str]) -> None:
        """Only for someone who asked to see everything."""


class Silent:
    def step(self, text: str) -> None:
        pass

    def count(self, done: int, total: int) -> None:
        pass

    def detail(self, title: str, text: Callable[[], str]) -> None:
        pass
