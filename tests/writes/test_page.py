"""The walk of docs/write-tools.md, as it is written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.test_manual import shell_blocks


@pytest.mark.soak
def test_the_walk_runs_as_written(tmp_path, keys):
    (tmp_path / ".ssh").mkdir()
    shutil.copy2(keys["me"], tmp_path / ".ssh/id_ed25519")
    shutil.copy2(keys.public("me"), tmp_path / ".ssh/id_ed25519.pub")
    env = {
        **os.environ,
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    said = ""
    for line in "".join(shell_blocks("docs/write-tools.md")).splitlines():
        ids = re.findall(r"Next: keel approve (\w{16})", said)
        command, folder = line.replace(" ID", f" {ids[-1]}") if ids else line, tmp_path / "incident-desk"
        done = subprocess.run(
            ["sh", "-c", command], cwd=folder if said else tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == ("# exits 1" in line), done.stdout + done.stderr
        said += done.stdout
    for words in ("HUMAN_GO_REQUIRED", "VERIFIED", "permit-used", "is rejected", "3 envelopes verified"):
        assert words in said
