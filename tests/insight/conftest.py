import pytest

from tests.support.registry import MadeUpStore


@pytest.fixture
def store(tmp_path):
    return MadeUpStore(tmp_path / "store")
