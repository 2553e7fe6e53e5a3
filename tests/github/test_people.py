import pytest

from keel_actions.core.findings import KeelError, Nature
from keel_actions.github.people import People
from tests.rig.github import TOKEN


@pytest.fixture
def people(github, monkeypatch):
    monkeypatch.setattr("keel_actions.github.people._PAUSES", (0, 0))
    return People.of_run(github.environ)


def test_signing_keys_are_read_from_every_page(github, people):
    github.keys["mara"] = [f"ssh-ed25519 KEY{number} a comment" for number in range(200)]
    assert people.published_signing_keys("mara") == {f"ssh-ed25519 KEY{number}" for number in range(200)}


def test_an_unknown_login_has_no_keys_and_no_access(people):
    assert people.published_signing_keys("nobody") == set()
    assert not people.can_write("nobody")


@pytest.mark.parametrize(
    ("permission", "writes"), [("admin", True), ("write", True), ("read", False), ("none", False)]
)
def test_write_access(github, people, permission, writes):
    github.permissions["mara"] = permission
    assert people.can_write("mara") is writes


def test_a_server_error_is_tried_again(github, people):
    github.permissions["mara"], github.failures = "write", [502, 503]
    assert people.can_write("mara")


@pytest.mark.parametrize("failures", [[403], [429], [500] * 3])
def test_no_answer_is_unknown_rather_than_no(github, people, failures):
    github.permissions["mara"], github.failures = "write", list(failures)
    with pytest.raises(KeelError, match=f"HTTP {failures[0]}") as raised:
        people.can_write("mara")
    assert raised.value.findings[0].nature is Nature.UNKNOWN


def test_the_token_is_not_shown(people):
    assert TOKEN not in repr(people)
