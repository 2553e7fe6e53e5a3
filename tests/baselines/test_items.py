"""Every item against its examples, in one run of Checkov."""

import json
from functools import cache
from pathlib import Path

import pytest

from keel_actions.baselines.catalog import items_under, services
from keel_actions.baselines.judge import judge_templates
from keel_actions.core.parsing import parse_yaml
from keel_actions.core.tiers import Tier
from keel_actions.policy.baselines import BaselinePolicy
from tests.support.cli import ROOT

ITEMS = {item.id: item for item in items_under(BaselinePolicy())}
EXAMPLES = parse_yaml("examples.yaml", Path(__file__).with_name("examples.yaml").read_bytes())
BLOCKS = {
    "sandbox": {"critical"},
    "development": {"critical"},
    "staging": {"critical", "high", "medium"},
    "production": {"critical", "high", "medium", "low"},
}


def resource(example, kind=None):
    properties = {key: value for key, value in example.items() if key not in ("Type", "Condition", "Beside")}
    condition = {"Condition": example["Condition"]} if "Condition" in example else {}
    return {"Type": example.get("Type", kind), **condition, "Properties": properties}


def template(item, example):
    beside = {f"Other{number}": resource(other) for number, other in enumerate(example.get("Beside", []))}
    body = {
        "Parameters": {
            "Open": {"Type": "String"},
            "Hidden": {"Type": "String", "NoEcho": True, "Default": "hush-hush"},
        },
        "Conditions": {"Sometimes": {"Fn::Equals": [{"Ref": "Open"}, "yes"]}},
        "Resources": {"SELF": resource(example, ITEMS[item].types[0]), **beside},
    }
    return json.dumps(body).encode()


FILES = {
    f"{item}/{outcome}/{number}.json": template(item, example)
    for item, outcomes in EXAMPLES.items()
    for outcome, examples in outcomes.items()
    for number, example in enumerate(examples)
}


@cache
def report(tier):
    return judge_templates(FILES, BaselinePolicy(), tier)


def findings_on(path, tier=Tier.PRODUCTION):
    item = path.split("/")[0]
    return [
        finding
        for finding in report(tier).findings
        if finding.path == path
        and finding.message.startswith("SELF")
        and (finding.code == item or f"({item})" in finding.message)
    ]


def test_each_of_ten_services_has_six_items_and_each_item_has_both_examples():
    assert len(services()) == 10
    assert min(map(len, services().values())) >= 6
    assert len(ITEMS) == sum(map(len, services().values()))
    assert {item for item, examples in EXAMPLES.items() if examples["fail"] and examples["pass"]} == set(
        ITEMS
    )


def test_every_example_was_read():
    assert f"in {len(FILES)} templates" in report(Tier.PRODUCTION).headline
    assert {finding.code for finding in report(Tier.PRODUCTION).findings} <= {*ITEMS, "baseline-unresolved"}


@pytest.mark.parametrize("path", FILES)
def test_example(path):
    item, outcome, _ = path.split("/")
    found = findings_on(path)
    assert [finding.code for finding in found] == ([item] if outcome == "fail" else []), found


@pytest.mark.parametrize("tier", Tier)
def test_equal_severity_gets_equal_treatment(tier):
    effects = {}
    for name, item in ITEMS.items():
        (finding,) = findings_on(f"{name}/fail/0.json", tier)
        effects.setdefault(item.severity, set()).add(report(tier).effect(finding))
    assert all(len(found) == 1 for found in effects.values())
    assert {severity for severity, found in effects.items() if found == {"block"}} == BLOCKS[tier]


def test_no_secret_is_shown():
    everything = repr(report(Tier.PRODUCTION))
    for secret in ("hush-hush", "AKIAIOSFODNN7EXAMPLE", "12345678", "ZXhwb3J0"):
        assert secret not in everything


def test_the_manual_lists_every_item():
    manual = (ROOT / "docs" / "baselines.md").read_text()
    for item in ITEMS.values():
        assert f"| `{item.id}` | {item.severity} | {item.needs} |" in manual
