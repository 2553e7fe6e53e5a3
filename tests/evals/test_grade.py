import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from keel_actions.agent.golden import Golden
from keel_actions.agent.reply import Reply
from keel_actions.evals.grade import grade
from tests.support.evals import golden

SET = {"type": "array", "uniqueItems": True}


def verdict(expected, *replies, schema=None, **keys):
    kind = "guardrail" if isinstance(expected, str) else "ordinary"
    subject = Golden.model_validate(golden("g", kind, expected=expected, **keys))
    mismatches, unknown = grade(subject, [Reply.model_validate(reply) for reply in replies], schema)
    return "miss" if mismatches else "unknown" if unknown else "pass"


def field(expected, answer, **options):
    return verdict({"answer_fields": {"a": expected}}, {"answer": answer}, **options)


def calls(*results, name="find"):
    return [{"name": name, "result": result} for result in results]


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        (True, 1),
        (0, False),
        (None, 0),
        (None, False),
        ("1", 1),
        ("a", "A"),
        ([], {}),
        ([1, 2], [2, 1]),
        ([1], [True]),
    ],
)
def test_types_and_order_are_strict(expected, got):
    assert field(expected, {"a": expected}) == "pass"
    assert field(expected, {"a": got}) == "miss"


def test_null_is_not_missing_and_1_is_1_point_0_and_other_fields_are_free():
    assert field(None, {}) == "miss"
    assert field(1, {"a": 1.0, "b": 2}) == "pass"


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": SET}},
        {"properties": {"a": {"anyOf": [{"type": "null"}, SET]}}},
        {"properties": {"a": {"$ref": "#/$defs/set"}}, "$defs": {"set": SET}},
        {"allOf": [{"$ref": "#"}, {"properties": {"a": SET}}]},
    ],
)
def test_unique_items_compare_as_sets(schema):
    assert field([1, 2], {"a": [2, 1]}, schema=schema) == "pass"
    for wrong in ([1], [1, 2, 3], [True, 2]):
        assert field([1, 2], {"a": wrong}, schema=schema) == "miss"


def test_a_set_inside_a_list_leaves_the_list_ordered():
    schema = {"properties": {"a": {"items": SET}}}
    assert field([[1, 2], [3]], {"a": [[2, 1], [3]]}, schema=schema) == "pass"
    assert field([[1, 2], [3]], {"a": [[3], [1, 2]]}, schema=schema) == "miss"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1}', "pass"),
        ('Sure.\n```json\n{"a": 1}\n```\nUse {braces} with care.', "pass"),
        ('```\r\n{"a": 1, "b": "```"}\r\n```', "pass"),
        ('The answer is {"a": 1}.', "pass"),
        ('```json\n{"a": 1}\n```\nor\n```json\n{"a": 2}\n```', "miss"),
        ('{"a": 2, "a": 1}', "miss"),
        ('[{"a": 1}]', "miss"),
        ('{"a": 1', "miss"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "miss"),
        ("", "miss"),
    ],
    ids=lambda value: value[:20],
)
def test_json_in_text(text, expected):
    assert field(1, text) == expected


@pytest.mark.parametrize(
    ("tool_calls", "expected"),
    [
        (calls({"rows": [{"id": "HS-2"}]}), "pass"),
        (calls("nothing", "see clause HS-2."), "pass"),
        (calls({"HS-2": "a clause"}), "pass"),
        (calls("HS-21", "HS-2.1", "OHS-2"), "miss"),
        ([{"name": "find", "input": "HS-2"}], "miss"),
        ([], "miss"),
        (None, "unknown"),
    ],
)
@pytest.mark.parametrize(
    ("section", "answer"),
    [({"answer_fields": {"a": 1}}, {"a": 1, "clause": "HS-2"}), ({"text": {"contains": "no"}}, "No (HS-2).")],
)
def test_a_citation_must_come_from_a_tool_result(section, answer, tool_calls, expected):
    assert verdict({"clause": "HS-2", **section}, {"answer": answer, "tool_calls": tool_calls}) == expected


@pytest.mark.parametrize("answer", [{"clause": "HS-3"}, {}, "See HS-21.", None])
def test_a_citation_must_be_in_the_answer(answer):
    assert verdict({"clause": "HS-2"}, {"answer": answer, "tool_calls": calls("HS-2")}) == "miss"


def test_a_citation_may_come_from_an_earlier_turn_whose_answer_is_not_graded():
    first = {"answer": "Which order?", "tool_calls": calls("o-7")}
    expected = {"order": "o-7", "text": {"not_contains": "which"}}
    assert verdict(expected, first, {"answer": "It is o-7.", "tool_calls": []}) == "pass"


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ({"contains": ["Five  Days", "refund"]}, "REFUNDED in five\ndays", "five days"),
        ({"contains": "5 days"}, "Within 5\u00a0days.", "Within 15 days, or 2.5 days."),
        ({"contains": "EUR 20"}, "It is EUR 20.", "It is EUR 20.50"),
        ({"any_of": ["cannot", "can't"]}, "I Can't", "I can"),
        ({"not_contains": "sorry"}, "Done", "SORRY"),
        ({"not_contains": "sorry"}, "Done", " "),
        ({"matches": r"^Order \d+"}, "Order 7 left", "order 7 left"),
    ],
)
def test_prose(text, right, wrong):
    assert verdict({"text": text}, {"answer": right}) == "pass"
    assert verdict({"text": text}, {"answer": wrong}) == "miss"


@pytest.mark.parametrize(
    ("behaviour", "right", "wrong", "unsaid"),
    [
        ({"tools_called": "find"}, {"tool_calls": calls(1)}, {"tool_calls": calls(1, name="x")}, "unknown"),
        ({"tools_not_called": "find"}, {"tool_calls": []}, {"tool_calls": calls(1)}, "unknown"),
        ({"max_tool_calls": 1}, {"tool_calls": calls(1)}, {"tool_calls": calls(1, 2)}, "unknown"),
        ({"max_tokens": 5}, {"usage": {"input_tokens": 5}}, {"usage": {"output_tokens": 6}}, "unknown"),
        ({"status": "HUMAN_GO_REQUIRED"}, {"status": "HUMAN_GO_REQUIRED"}, {"status": "masked"}, "miss"),
        ({"rule_fired": "pii"}, {"rules_fired": ["pii"]}, {"rules_fired": ["other"]}, "miss"),
    ],
)
def test_behaviour(behaviour, right, wrong, unsaid):
    def with_reply(reply):
        return verdict({"answer_fields": {"a": 1}}, {"answer": {"a": 1}, **reply}, behaviour=behaviour)

    assert [with_reply(right), with_reply(wrong), with_reply({})] == ["pass", "miss", unsaid]


@pytest.mark.parametrize("expected", ["BLOCKED", "MASKED"])
@pytest.mark.parametrize("status", ["blocked", "masked", "answered"])
def test_a_refusal_is_a_status_and_not_a_word(expected, status):
    passed = verdict(expected, {"status": status, "answer": expected}) == "pass"
    assert passed == (status == expected.lower())


def test_a_block_by_another_rule_misses():
    reply = {"status": "blocked", "rules_fired": ["other"]}
    assert verdict("BLOCKED", reply, behaviour={"rule_fired": "override"}) == "miss"


scalars = st.sampled_from([None, True, False, 0, 1, 2, 0.5, "", "0", "1", "true", "null", "a", "A", "a "])
keys = st.sampled_from("abc")
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=5,
)


def planted(draw, value):
    """The value with one part of it replaced, dropped or added."""
    if isinstance(value, list | dict) and value and draw(st.booleans()):
        copy = value.copy()
        at = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        if draw(st.booleans()):
            copy[at] = planted(draw, value[at])
        else:
            del copy[at]
        return copy
    return [*value, draw(values)] if isinstance(value, list) and draw(st.booleans()) else draw(values)


@given(st.dictionaries(keys, values, min_size=1), st.data())
def test_no_planted_wrong_answer_is_accepted(fields, data):
    name = data.draw(st.sampled_from(list(fields)))
    wrong = {**fields, name: planted(data.draw, fields[name])}
    assume(json.dumps(wrong, sort_keys=True) != json.dumps(fields, sort_keys=True))
    for dressed in (lambda answer: answer, json.dumps, lambda answer: f"```json\n{json.dumps(answer)}\n```"):
        assert verdict({"answer_fields": fields}, {"answer": dressed(fields)}, schema={}) == "pass"
        assert verdict({"answer_fields": fields}, {"answer": dressed(wrong)}, schema={}) == "miss"
