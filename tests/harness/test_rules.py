import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keel_actions.agent.rules import Place, Rule
from keel_actions.harness.rules import Rulebook, rule_matches
from keel_actions.harness.secrets import mask_secrets
from tests.support.harness import ACCESS_KEY

WORDS = Rule(id="words", action="block", words=["Project Nightjar", "café", "C++", "機密", "don't tell"])
CARDS = Rule(id="cards", action="mask", patterns=[r"\b4[0-9]{15}\b", "x*"], applies_to=["answer"])
BOOK = Rulebook([WORDS, CARDS], secrets=["plain-looking"])
BODY = "Zm9vYmFy" * 5
# What surrounds each made-up secret, and the part that must go.
SECRETS = [
    ("key {} end", ACCESS_KEY),
    ("ghp_{}", BODY),
    ("github_pat_{}", BODY),
    ("glpat-{}", BODY * 2),
    ("xoxb-1234-5678-{}", BODY),
    ("sk_live_{}", BODY),
    ("sk-ant-api03-{}", BODY),
    ("postgres://desk:{}@db.example.com/orders", "hunter2"),
    ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}", BODY),
    ("Authorization: Bearer {}", BODY),
    ("aws_secret_access_key = {}", f"{BODY[:30]}/{BODY[:9]}"),
    ("SecretAccessKey: {}", BODY),
    ("{{'password': '{}'}}", "correct horse"),
    ("https://api.example.com/?api_key={}", "abcdefgh"),
    ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", BODY),
    ("-----BEGIN " + "PRIVATE KEY-----\n{}", BODY),
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_a_secret_is_masked_whole_and_once(frame, secret):
    masked = mask_secrets(frame.format(secret))
    assert "[masked]" in masked
    assert secret[:7] not in masked
    assert secret[-7:] not in masked
    assert BOOK.screen(masked).fired == ()


@pytest.mark.parametrize(
    "text",
    [
        "To reset your password: open Settings, then Security.",
        "The API key is in the vault. The secret: patience.",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, order 550e8400-e29b-41d4-a716-446655440000",
        "APACHEHELICOPTER https://example.com:8443/a@b max_tokens=100000 next_token=abcdefgh",
        "ﬁne ２０２７",  # noqa: RUF001
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert BOOK.screen(text, Place.QUESTION) == (text, (), False)


@pytest.mark.parametrize(
    "text",
    [
        "PROJECT\n nightjar?",
        "_Project\u00a0Nightjar_",
        "Project Night\u200bjar",
        "\uff30roject Nightjar",
        "CAFE\u0301",
        "I like c++.",
        "これは機密です",
        "Don\u2019t tell",
    ],
)
def test_words_match_however_they_are_typed(text):
    assert rule_matches(WORDS, text)
    assert BOOK.screen(text, Place.QUESTION).blocked


@pytest.mark.parametrize("text", ["Project Nightjars", "cafés", "subproject nightjar"])
def test_words_match_only_whole(text):
    assert not rule_matches(WORDS, text)


def test_a_rule_applies_only_where_it_says():
    card = 4111111111111111
    assert BOOK.screen({"card": card}, Place.QUESTION).value == {"card": card}
    assert BOOK.screen({"card": card, "n": 1}, Place.ANSWER) == (
        {"card": "[masked]", "n": 1},
        ("cards",),
        False,
    )


def test_json_escapes_hide_nothing():
    assert BOOK.screen(json.dumps({"a": "Project\nNightjar"}), Place.TOOL_RESULT).blocked
    assert BOOK.screen(json.dumps(["café"]), Place.TOOL_RESULT).blocked


def test_masking_json_text_leaves_it_json():
    text = json.dumps({"password": "correct horse", "url": "https://a.example/?api_key=abcdefgh", "id": 7})
    screened = json.loads(BOOK.screen(text).value)
    assert screened == {"password": "[masked]", "url": "https://a.example/?[masked]", "id": 7}


def test_a_rule_that_shares_an_id_cannot_soften_a_block():
    twin = Rule(id="words", action="mask", words=["café"])
    assert Rulebook([WORDS, twin]).screen("café", Place.ANSWER).blocked


@given(
    st.recursive(
        st.sampled_from([ACCESS_KEY, "plain-looking"]).flatmap(
            lambda secret: st.builds(
                "{} {} {}".format, st.text(max_size=5), st.just(secret), st.text(max_size=5)
            )
        ),
        lambda inner: (
            st.lists(inner, min_size=1, max_size=2)
            | st.builds(lambda value: {"k": value}, inner)
            | st.builds(lambda value: {json.dumps(value): 1}, inner)
            | st.builds(json.dumps, inner)
        ),
        max_leaves=4,
    )
)
def test_no_nesting_carries_a_secret_through(value):
    screened = BOOK.screen(value)
    assert screened.fired == ("secret",)
    assert ACCESS_KEY not in json.dumps(screened.value)
    assert "plain-looking" not in json.dumps(screened.value)
