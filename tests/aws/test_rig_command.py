"""python -m tests.rig, as a maintainer would use it: docs/rehearsal.md, and then some slips."""

import subprocess
import sys
from pathlib import Path

from tests.rig.github_spec import operations
from tests.rig.iam import simulator_process
from tests.rig.rehearsal.shell import steps, type_in
from tests.support.boxes import need_box
from tests.support.cli import ROOT

SLIPS = """
keel runs rights-desk --target aws --profile agents  # exits 3
sed -i /endpoint_url/d platform.yaml
git commit -qam "Aim at AWS" && git push -q
gh workflow run release.yml  # exits 2
"""


def test_the_rehearsal_runs_as_written_and_leaves_nothing_behind(capfd):
    need_box(), operations(), simulator_process()
    command = [sys.executable, "-m", "tests.rig", f"--step={len(steps())}"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as rig:
        try:
            said = ""
            while (line := rig.stdout.readline()) and not line.endswith("/enter\n"):
                said += line
            assert line, said
            entry = Path(line.split()[-1])
            assert type_in(entry, steps()[-1]) and type_in(entry, SLIPS)
        finally:
            rig.terminate()
    out, err = capfd.readouterr()
    assert rig.returncode == 0, err
    assert said.count("is live in development") == 2
    for expected in ("0 wrong, 0 unknown", "Signed: mara.", "move v1 to it", "**security**: @lena"):
        assert expected in said
    for expected in ('"holdback"', "1 agent, 1 stopped", "is back at", "6 envelopes verified"):
        assert expected in out
    # The simulator turns away an administrator who is no operator, and the rig a job that would leave it.
    assert "does not let this caller assume" in out
    assert "jobs would call the real AWS" in err
    assert not entry.parent.exists()
