import shutil

import pytest

from tests.rig.first_change import vouched_for
from tests.rig.rig import Rig
from tests.support.aws import AGENT, MANIFEST
from tests.support.aws_releases import Releases, small_repository
from tests.support.repos import AgentRepo


@pytest.fixture
def rig(tmp_path, monkeypatch):
    # botocore's own retries would hide an injected error, and sleep.
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with Rig(tmp_path / "rig") as rig, rig.installed():
        rig.enrol(MANIFEST)
        yield rig


@pytest.fixture(scope="session")
def small(tmp_path_factory, keys):
    return small_repository(tmp_path_factory.mktemp("small"), keys)


@pytest.fixture
def releases(rig, small, tmp_path):
    repo = AgentRepo(shutil.copytree(small.root, tmp_path / AGENT), small.keys)
    with vouched_for(rig, repo.root) as github:
        yield Releases(rig, repo, github)
