"""How a long step tells its caller where it is."""

from typing import Protocol


class Progress(Protocol):
    def step(self, text: str) -> None: ...

    def count(self, done: int, total: int) -> None: ...


class Silent:
    def step(self, text: str) -> None:
        pass

    def count(self, done: int, total: int) -> None:
        pass
