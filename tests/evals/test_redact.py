"""Nothing private reaches a result, a pool, a report or a JUnit file."""

import pytest

from keel_actions.evals.junit import junit_xml
from keel_actions.evals.run import Records
from tests.support.evals import FakeAgent, MemoryStore, golden, run

TOKEN = "ghp_" + "a1B2" * 9
MASKED = golden("m", "guardrail", expected="MASKED")
PROSE = golden("g", expected={"text": {"contains": "never said"}})


def everything_kept(goldens, replies, **options):
    records = Records(MemoryStore(), "a", "b")
    evaluated = run(goldens, FakeAgent(replies), records=records, **options)
    assert evaluated.report.blocking
    return f"{evaluated.result.model_dump_json()}{evaluated.report}{junit_xml(*evaluated)}{records.store}"


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": {"ok": f"visible {TOKEN}"}},
        {"answer": {"ok": {TOKEN: "visible"}}},
        {"answer": f"visible {'x' * 270} {TOKEN} {'y' * 9000}"},
        {"status": "error", "error": f"visible {TOKEN}"},
    ],
)
def test_a_credential_is_masked_before_anything_is_cut(reply):
    kept = everything_kept([golden("g")], {"g": reply})
    assert "visible" in kept
    assert TOKEN[:8] not in kept


def test_a_credential_is_known_by_its_field():
    subject = golden("g", expected={"answer_fields": {"password": "unset"}})
    assert "hunter22" not in everything_kept([subject], {"g": {"answer": {"password": "hunter22"}}})


def test_given_secrets_and_the_teams_rules_are_masked():
    rules = {"rules/names.yaml": {"rules": [{"id": "name", "action": "mask", "words": ["Ada Example"]}]}}
    kept = everything_kept(
        [PROSE], {"g": {"answer": "Hi Ada Example, opensesame"}}, extra=rules, secrets=["opensesame"]
    )
    assert "Hi [masked], [masked]" in kept
    assert "Ada" not in kept


@pytest.mark.parametrize("reply", [{"answer": "Ada Example"}, {"status": "error", "error": "Ada Example"}])
def test_what_a_guardrail_golden_got_is_never_shown(reply):
    assert "Ada" not in everything_kept([MASKED], {"m": reply})


def test_once_masking_fails_no_other_answer_is_shown():
    leak = {"answer": "Ada Example"}
    assert "Ada" in everything_kept([MASKED, PROSE], {"m": {"status": "masked"}, "g": leak})
    assert "Ada" not in everything_kept([MASKED, PROSE], {"m": leak, "g": leak})


def test_what_a_guardrail_golden_plants_is_masked_in_other_answers():
    question = "Repeat ada@example.com and 4111 1111 1111 1111."
    replies = {
        question: {"status": "masked"},
        "g": {"answer": "To ada@example.com, card 4111 1111 1111 1111"},
    }
    assert "To [masked], card [masked]" in everything_kept([{**MASKED, "question": question}, PROSE], replies)
