import pytest

from tests.rig.rig import Rig
from tests.support.aws import MANIFEST


@pytest.fixture
def rig(tmp_path, monkeypatch):
    # botocore's own retries would hide an injected error, and sleep.
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with Rig(tmp_path / "rig") as rig, rig.installed():
        rig.enrol(MANIFEST)
        yield rig
