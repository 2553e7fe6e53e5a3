"""Programs that only some tests need."""

import os
import shutil

import pytest

from tests.support.cli import ROOT


def unavailable(reason):
    """Skip, except in CI, where a test that cannot run is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    """The program's path, from `make tools` or the PATH."""
    search = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])
    return shutil.which(program, path=search) or unavailable(f"{program} is not installed; run `make tools`")
