"""Rehearse the maintainers' guides on an empty organisation of stand-ins, as docs/rehearsal.md shows."""

import argparse
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.rig.github_spec import operations
from tests.rig.iam import simulator_process
from tests.rig.rehearsal.organisation import empty_organisation
from tests.rig.rehearsal.shell import shell_for, steps, type_in

READY = """
The stand-ins are up. In another terminal, run this, and go on with step {step} of docs/rehearsal.md:

  . {entry}

Ctrl-C here ends the stand-ins, and deletes all that they hold.
"""


def main():
    parser, page = argparse.ArgumentParser(prog="python -m tests.rig", description=__doc__), steps()
    parser.add_argument(
        "--step",
        type=int,
        default=1,
        choices=range(1, len(page) + 1),
        help="first run the page's earlier steps",
    )
    step = parser.parse_args().step
    try:
        operations(), simulator_process()
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        parser.error(missing.msg)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="keel-rig-") as folder,
        empty_organisation(Path(folder)) as org,
        shell_for(org) as entry,
        suppress(KeyboardInterrupt),
    ):
        for number, commands in enumerate(page[: step - 1], 1):
            if not type_in(entry, commands):
                sys.exit(f"Step {number} of docs/rehearsal.md failed at its last command above.")
        print(READY.format(step=step, entry=entry), flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
