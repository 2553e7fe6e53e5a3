"""Running the programs that Keel depends on."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from keel_actions.core.codes import PROGRAM_FAILED, PROGRAM_MISSING
from keel_actions.core.text import shortened


def run_program(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[bytes]:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, cwd=cwd, input=stdin, env=env, capture_output=True, check=False)
    except FileNotFoundError as error:
        if cwd is not None and not cwd.is_dir():
            raise
        raise PROGRAM_MISSING.error(f"{name} is not installed.", f"Install {name}, on the PATH.") from error
    if check and done.returncode:
        raise PROGRAM_FAILED.error(
            f"{name} failed: {complaint(done)}", f"Mend what {name} says, and run again."
        )
    return done


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return shortened("\n".join(lines), 2000) or f"exit code {done.returncode}"
