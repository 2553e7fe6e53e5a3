"""The store that evidence and other records are kept in, on either target."""

from collections.abc import Iterator
from typing import Protocol


class Store(Protocol):
    """Write-once objects under keys with slashes. It raises what it cannot do; absent is no error."""

    def put_once(self, key: str, data: bytes) -> bool:
        """False if the key is taken, and then nothing changed."""

    def get(self, key: str) -> bytes | None: ...

    def keys(self, prefix: str) -> Iterator[str]:
        """The keys under a prefix that is empty or ends in a slash, in order."""

    def folders(self, prefix: str = "") -> Iterator[str]:
        """The names of the folders just under a prefix, in order."""

    def locate(self, key: str) -> str:
        """Where a person finds the key: a path or an s3:// address."""
