from types import SimpleNamespace

import pytest

from keel_actions.core.findings import KeelError, Nature
from keel_actions.github.people import People
from tests.rig.github import TOKEN
from tests.rig.server import Response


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


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(
        "keel_actions.github.people.time", SimpleNamespace(sleep=slept.append, time=lambda: 1000)
    )
    return slept


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (403, {"Retry-After": "60"}, 60),
        (429, {"Retry-After": "7"}, 7),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1030"}, 31),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "900"}, 0),
    ],
)
def test_a_short_rate_limit_is_waited_out(github, people, waits, status, headers, wait):
    github.permissions["mara"], github.failures = "write", [Response(status, b"{}", headers)]
    assert people.can_write("mara")
    assert waits == [wait]


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "4600"}, "rate limit"),
        ({"X-RateLimit-Remaining": "12", "X-RateLimit-Reset": "1030"}, "HTTP 403"),
        ({"Retry-After": "soon"}, "HTTP 403"),
    ],
)
def test_a_long_limit_or_a_refusal_is_not_waited_for(github, people, waits, headers, cause):
    github.failures = [Response(403, b"{}", headers)]
    with pytest.raises(KeelError, match=cause):
        people.can_write("mara")
    assert waits == []


def test_the_token_is_not_shown(people):
    assert TOKEN not in repr(people)
