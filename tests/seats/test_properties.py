"""No generated weakening passes with one key, and no generated tightening needs two.

The grader and a JSON Schema validator say what is weaker, not the code under test.
"""

import json
from itertools import product

import jsonschema_rs
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st
from pydantic import create_model

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.golden import Behaviour
from keel_actions.agent.reply import Reply
from keel_actions.agent.rules import Place
from keel_actions.core.tree import tree_of
from keel_actions.evals.grade import grade
from keel_actions.harness.rules import rule_matches
from keel_actions.policy.platform import load_platform
from keel_actions.seats.change import Change
from keel_actions.seats.loosening import find_loosenings
from keel_actions.seats.loosening.found import fields, neutral

PLATFORM = load_platform()
WORDS = ["red", "green", "blue"]
BARS = {"min_pass_rate": [1, 0.5, 0], "max_p95_latency_ms": [0, 5, 9], "samples": [3, 2]}


def tree(path, document):
    return tree_of({path: json.dumps(document).encode()})


def is_loosening(path, before, after):
    change = Change(tree(path, before), tree(path, after))
    loosenings = find_loosenings(change, PLATFORM)
    assume(not change.problems())
    return bool(loosenings)


def some(values):
    return st.lists(st.sampled_from(values), unique=True, min_size=1) | st.just([])


def optional(**parts):
    return st.fixed_dictionaries({}, optional=parts)


@st.composite
def neighbours(draw, parts):
    """Two mappings that differ in one part. They share few, or together those would let nothing pass."""
    key, *others = draw(st.lists(st.sampled_from(sorted(parts)), min_size=1, max_size=3, unique=True))
    shared = {name: draw(parts[name]) for name in others}
    return [shared | ({key: draw(parts[key])} if draw(st.integers(0, 4)) < 4 else {}) for _ in range(2)]


DEMANDS = {
    **{key: some(WORDS) for key in ("contains", "any_of", "not_contains", "matches")},
    **{key: some(["find"]) for key in ("tools_called", "tools_not_called")},
    "max_tool_calls": st.integers(0, 1),
    "row": st.sampled_from(["red", "green"]),
    "answer_fields": optional(ok=st.sampled_from([True, 1])),
}
REPLIES = [
    Reply(answer=answer, tool_calls=[{"name": "find", "result": "red green"}] * calls)
    for calls, text in product(
        (0, 1, 2), ["-", *WORDS, "red green", "green blue", "red blue", "red green blue"]
    )
    for answer in (text, *({"ok": ok, "row": row, "why": text} for ok in (True, 1) for row in ("red", "-")))
]


def golden(demands):
    def part(*keys):
        return {key: demands[key] for key in keys if key in demands}

    expected = part("row", "answer_fields")
    if text := part("contains", "any_of", "not_contains", "matches"):
        expected["text"] = text
    behaviour = part("tools_called", "tools_not_called", "max_tool_calls")
    return {"id": "g", "kind": "trap", "question": "?", "expected": expected, "behaviour": behaviour}


def passing(document):
    goldens = AgentFiles(tree("goldens/g.yaml", document)).goldens
    assume(goldens)
    return {
        n for n, reply in enumerate(REPLIES) if not grade(goldens["goldens/g.yaml"], [reply], None).mismatches
    }


@settings(max_examples=600, suppress_health_check=[HealthCheck.filter_too_much])
@given(neighbours(DEMANDS))
def test_a_golden_that_lets_a_new_reply_pass_is_a_loosening(pair):
    before, after = map(golden, pair)
    assert is_loosening("goldens/g.yaml", before, after) or passing(after) <= passing(before)


@given(optional(**DEMANDS), optional(**DEMANDS))
def test_added_expectations_take_one_key(demands, more):
    demands["answer_fields"] = {"fixed": 1}
    tighter = more | demands
    for key in ("contains", "not_contains", "matches", "tools_called", "tools_not_called"):
        tighter[key] = [*more.get(key, ()), *demands.get(key, ())]
    tighter["answer_fields"] = more.get("answer_fields", {}) | demands["answer_fields"]
    assert not is_loosening("goldens/g.yaml", golden(demands), golden(tighter))


@given(neighbours({bar: st.sampled_from(strictest_first) for bar, strictest_first in BARS.items()}))
def test_a_bar_loosens_exactly_when_it_moves_the_loose_way(pair):
    before, after = ([[*order, None].index(bars.get(bar)) for bar, order in BARS.items()] for bars in pair)
    assert is_loosening("thresholds.yaml", *pair) == (after > before)


@given(neighbours({"words": some(WORDS), "patterns": some(["1", "2"]), "applies_to": some([*Place])}))
def test_a_rule_loosens_exactly_when_something_gets_past_it(pair):
    files = [{"rules": [{"id": "r", "action": "block", "words": "red", **parts}]} for parts in pair]
    caught = []
    for file in files:
        rules = AgentFiles(tree("rules/r.yaml", file)).rules
        assume(rules)
        rule = rules[0].rule
        caught.append(
            {(at, text) for at in rule.applies_to for text in [*WORDS, "1", "2"] if rule_matches(rule, text)}
        )
    assert is_loosening("rules/r.yaml", *files) == (not caught[0] <= caught[1])


LEAF = {
    "type": st.sampled_from(["integer", "string", ["integer", "string"], "object", "array"]),
    "enum": st.lists(st.sampled_from([0, 1, True, "a"]), min_size=1, unique_by=repr),
    "minimum": st.integers(0, 2),
    "maxLength": st.integers(0, 2),
    "description": st.sampled_from(WORDS),
}
leaves = optional(**LEAF)
ROOT = {
    "properties": optional(a=leaves, b=leaves),
    "additionalProperties": st.booleans() | leaves,
    "unevaluatedProperties": st.just(False),
    "required": some(["a", "b"]),
    "items": leaves,
    "not": leaves | st.just({"$ref": "#/items"}),
    "oneOf": st.lists(leaves, min_size=1, max_size=2),
    "type": LEAF["type"],
}
SCALARS = [0, 1, 2, True, "", "a", "abc", None]
INSTANCES = [*SCALARS, {}, *([x] for x in SCALARS), *({key: x} for key in "abc" for x in SCALARS)]


def accepted(schema):
    validator = jsonschema_rs.validator_for(schema)
    return {n for n, instance in enumerate(INSTANCES) if validator.is_valid(instance)}


@settings(max_examples=600)
@given(neighbours(ROOT))
@example([{"not": {"$ref": "#/items"}, "items": items} for items in ({}, {"minimum": 1})])
@example([{"unevaluatedProperties": False, "properties": named} for named in ({}, {"a": {}})])
@example([{"additionalProperties": False, "properties": named} for named in ({}, {"a": {}})])
def test_a_schema_that_accepts_something_new_is_a_loosening(pair):
    assume(all("items" in schema for schema in pair if "$ref" in schema.get("not", {})))
    assert is_loosening("answer.schema.json", *pair) or accepted(pair[1]) <= accepted(pair[0])


@given(leaves, leaves, some(["a", "b"]))
def test_added_constraints_take_one_key(leaf, more, required):
    before = {"properties": {"a": {"items": leaf}}}
    after = {"properties": {"a": {"items": more | leaf}, "b": more}, "required": required}
    assert not is_loosening("answer.schema.json", before, after)


def test_a_field_that_the_comparison_does_not_know_loosens_with_any_change():
    grown = create_model("Grown", __base__=Behaviour, retries=(int, 0))
    compare = fields(dict.fromkeys(Behaviour.model_fields, neutral))
    assert [step.where for step in compare((), grown(), grown(retries=1, max_tokens=1))] == [("retries",)]
