import pytest

from tests.support.aws_releases import small_repository
from tests.support.fleet import organisation
from tests.support.shipped import copy_of


@pytest.fixture(scope="session")
def small_once(tmp_path_factory, keys):
    return small_repository(tmp_path_factory.mktemp("small"), keys)


@pytest.fixture
def repo(small_once, tmp_path):
    """A team's clone: two goldens, every seat held by `me`, ruled on main."""
    return copy_of(small_once, tmp_path)


@pytest.fixture
def org(tmp_path, keys):
    """At stage check, with no AWS."""
    with organisation(tmp_path, keys) as made:
        yield made


@pytest.fixture
def hosted(org, repo):
    """That team's repository, enrolled and protected."""
    found = org.adopt(repo)
    org.fleet("onboard").ok()
    return found
