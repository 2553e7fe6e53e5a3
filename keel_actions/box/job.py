"""What to run in a box, and how much it may use."""

import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MIB = 1 << 20
# The interpreter behind any virtual environment: an agent gets none of Keel's own packages.
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
LIBRARIES, STANDARD_LIBRARY = (
    Path(sys.base_prefix).resolve() / "lib",
    Path(sysconfig.get_path("stdlib")).resolve(),
)


@dataclass(frozen=True)
class Limits:
    memory: int = 2048 * MIB
    # Processes and threads together.
    tasks: int = 512
    output: int = 64 * MIB
    # Each of /tmp and /dev/shm, and any one file.
    scratch: int = 256 * MIB
    reply: int = 8 * MIB
    start_seconds: float = 120
    answer_seconds: float = 300


@dataclass(frozen=True)
class Job:
    """Paths are the same inside the box as outside."""

    command: Sequence[str]
    # All that the command gets. See warden.OUTLET and warden.DOOR.
    environment: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()
    # When Keel runs as root, the folder is given to the box's user.
    writable: Path | None = None
    # Files of the machine that are out of sight, where the box gets a watched decoy.
    guarded: Sequence[Path] = ()
    descriptors: Sequence[int] = ()
    limits: Limits = Limits()
