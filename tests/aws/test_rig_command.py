"""python -m tests.rig, as a maintainer would use it."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.cli import ROOT


def test_its_workflow_command_is_a_push_of_head_and_it_leaves_nothing_behind(small):
    command = [sys.executable, "-m", "tests.rig", small.root, "--private"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as rig:
        try:
            workflow = next(found[0] for line in rig.stdout if (found := re.search(r"\S+/workflow", line)))
            deploy = [workflow, "deploy", "--target", "aws"]
            done = subprocess.run(deploy, cwd=small.root, capture_output=True, text=True)
        finally:
            rig.terminate()
    assert (done.returncode, rig.returncode) == (3, 0), done.stdout
    assert "bundle-missing" in done.stdout
    assert "release/chain/000000/00000001.json" in done.stdout
    assert not Path(workflow).exists()
