"""Counts a box's processes and their memory, through its own /proc."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

_HELD = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+) kB", re.MULTILINE)


class Use(NamedTuple):
    tasks: int
    memory: int


def _names(folder: str, proc: int) -> list[str]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY, dir_fd=proc)
    try:
        return os.listdir(descriptor)  # noqa: PTH208 (pathlib takes no descriptor)
    finally:
        os.close(descriptor)


def _memory(process: str, threads: list[str], proc: int) -> int:
    # Any thread tells for all, but one that has ended tells nothing.
    for thread in threads:
        with os.fdopen(os.open(f"{process}/task/{thread}/status", os.O_RDONLY, dir_fd=proc), "rb") as status:
            if sizes := _HELD.findall(status.read()):
                return sum(map(int, sizes)) * 1024
    return 0


def census(proc: int) -> Use:
    """Without process 1, which is bubblewrap's."""
    tasks = memory = 0
    for process in _names(".", proc):
        if process.isdecimal() and process != "1":
            with suppress(FileNotFoundError, ProcessLookupError):
                threads = _names(f"{process}/task", proc)
                tasks += len(threads)
                memory += _memory(process, threads, proc)
    return Use(tasks, memory)
