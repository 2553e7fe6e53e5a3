"""Bytecode for repeat starts. Bundles carry none, and an agent that could write it could poison the next.

So the agent only names the modules that it lacked, and Keel compiles those from their source, running none.
"""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from keel_actions.box import entry
from keel_actions.box.job import MIB, PYTHON, STANDARD_LIBRARY
from keel_actions.bundle.archive import Unpacked
from keel_actions.core.files import cache_folder


@dataclass(frozen=True)
class Interpreter:
    """Python as it runs a bundle in a box."""

    unpacked: Unpacked
    cache: Path
    wishes: int

    @property
    def python(self) -> list[str]:
        return [str(PYTHON), "-I", "-S", "-B", "-u", "-X", "utf8", "-X", f"pycache_prefix={self.cache}"]

    @property
    def readable(self) -> list[Path]:
        return [self.unpacked.root, self.unpacked.packages, self.cache, Path(entry.__file__)]

    def command(self, script: Path) -> list[str]:
        paths = (self.unpacked.root, self.unpacked.packages, script)
        return [*self.python, entry.__file__, str(self.wishes), *map(str, paths)]


def _granted(wishes: bytes, packages: Path) -> list[str]:
    """Only modules of the folders that outlive the run, and that the box can read in any case."""
    lasting = (f"{packages}/", f"{STANDARD_LIBRARY}/")
    paths = dict.fromkeys(map(os.fsdecode, wishes.splitlines()))
    return [
        path
        for path in paths
        if path.startswith(lasting) and path.endswith(".py") and path.isprintable()
        if os.path.normpath(path) == path and "/site-packages/" not in path.removeprefix(lasting[0])
    ]


@asynccontextmanager
async def interpreter_for(unpacked: Unpacked) -> AsyncIterator[Interpreter]:
    # A folder for each set of packages, so that a box sees no other agent's.
    cache = cache_folder("bytecode") / f"{sys.implementation.cache_tag}-{unpacked.packages.name}"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o755)
    with tempfile.TemporaryFile() as wishes:
        interpreter = Interpreter(unpacked, cache, wishes.fileno())
        yield interpreter
        # A runner is thrown away before there is a next start.
        if os.environ.get("GITHUB_ACTIONS") == "true":
            return
        if paths := _granted(os.pread(wishes.fileno(), MIB, 0), unpacked.packages):
            quiet = asyncio.subprocess.DEVNULL
            compiler = await asyncio.create_subprocess_exec(
                *(*interpreter.python, "-m", "compileall", "-qq", "-i", "-"),
                stdin=asyncio.subprocess.PIPE,
                stdout=quiet,
                stderr=quiet,
                umask=0o022,
            )
            await compiler.communicate(os.fsencode("\n".join(paths)))
