"""Every test runs cut off from the machine's git, AWS and GitHub settings."""

import os

import pytest
from hypothesis import settings

from tests.support.repos import AgentRepo, Keys

pytest_plugins = ["tests.support.shipped"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.startswith(("GITHUB_", "ACTIONS_", "AWS_", "KEEL_", "SSH_AUTH")) and name != "AWS_CA_BUNDLE":
        del os.environ[name]
os.environ.update(
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
    GIT_AUTHOR_NAME="Example",
    GIT_AUTHOR_EMAIL="example@example.com",
    GIT_COMMITTER_NAME="Example",
    GIT_COMMITTER_EMAIL="example@example.com",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def example(tmp_path, keys):
    """The rights-desk example as `keel init` leaves it: committed on main, with empty seats."""
    return AgentRepo.init(tmp_path / "rights-desk", keys, example="rights-desk")


@pytest.fixture
def ruled(example):
    """The example with every seat held by `me`, ruled and committed on main."""
    return example.seat_and_rule()
