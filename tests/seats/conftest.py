import pytest

from tests.support.team import Team


@pytest.fixture(scope="session")
def founded(tmp_path_factory, keys):
    team = Team.founded(tmp_path_factory.mktemp("team") / "rights-desk", keys)
    team.git("repack", "-adq")
    team.git("switch", "--quiet", "--create", "change")
    return team


@pytest.fixture
def team(founded, tmp_path):
    """A fully ruled production agent with a person in each seat, on a fresh branch."""
    return founded.copied_to(tmp_path / "rights-desk")


@pytest.fixture
def solo(tmp_path, keys):
    """The example in development, with every seat held by `me`, on main."""
    return Team.init(tmp_path / "solo", keys, example="rights-desk").seat_and_rule()
