import pytest

from tests.support.shipped import copy_of
from tests.writes.local_site import on_this_machine
from tests.writes.rig_site import on_the_rig
from tests.writes.sites import desk_repository


@pytest.fixture(scope="session")
def unshipped(tmp_path_factory, keys):
    return desk_repository(tmp_path_factory.mktemp("desk"), keys)


# The rig is first so that tests of it alone are grouped with its others, and share their release.
@pytest.fixture(scope="module", params=[on_the_rig, on_this_machine], ids=["rig", "local"])
def site(request, unshipped, tmp_path_factory):
    with request.param(copy_of(unshipped, tmp_path_factory.mktemp("site"))) as site:
        yield site
