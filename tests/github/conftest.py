from contextlib import closing

import pytest

from tests.rig.github import GitHub


@pytest.fixture
def github():
    with closing(GitHub()) as server:
        yield server
    assert not server.crashes
