"""Runs a command, and writes its seconds, peak kilobytes and exit code to a file.

A small process of its own, because a child's peak memory starts at its parent's.
"""

import os
import sys
import time
from pathlib import Path

_, result, *command = sys.argv
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - started
Path(result).write_text(f"{seconds} {usage.ru_maxrss} {os.waitstatus_to_exitcode(status)}")
