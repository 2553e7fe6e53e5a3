"""The editors' schemas are current, and accept what Keel accepts."""

import json
import re

import jsonschema_rs
import pytest

from keel_actions.core.documents import load_yaml
from keel_actions.core.parsing import parse_yaml
from scripts.schemas import FOLDER, MODELS, generated
from tests.support.cli import ROOT

PINS = "name: a\nversion: 1.10\nmodel: {id: m, region: r}\nguardrail: {id: g, version: 5}\n"


def errors(name, data):
    schema = json.loads((FOLDER / f"{name}.schema.json").read_text())
    value = json.loads(json.dumps(parse_yaml(name, data, mentions=9)))
    return [error.message for error in jsonschema_rs.validator_for(schema).iter_errors(value)]


def test_the_schemas_are_current():
    assert {path: path.read_text() for path in FOLDER.iterdir()} == dict(generated()), (
        "python -m scripts.schemas"
    )


def test_the_templates_and_examples_files_point_to_a_schema_that_they_fit():
    files = [ROOT / "platform.yaml", *ROOT.glob("examples/**/*.yaml"), *ROOT.glob("template-repo/**/*.yaml")]
    for file in [*files, *ROOT.glob("template-repo/tools/*.json")]:
        pointer = re.search(r"schemas/([\w-]+)\.schema\.json", file.read_text())
        assert pointer or "template-repo" not in file.parts, file
        assert not pointer or errors(pointer[1], file.read_bytes()) == [], file


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manifest", PINS + "seats:\n  Data Owner: @Mara\n  product:\nenvironments: staging\naccess:\n"),
        ("manifest", PINS + "seats:\nenv: {A: 1, B: {staging: true}}\nsecrets: {C: name}\n"),
        ("golden", "id: 7\nkind: RedTeam\nturns: Hello\nexpected: blocked\nbehaviour:\nseat: data_owner\n"),
        ("golden", "id: g\nkind: trap\nquestion: 1\nexpected: {row: 16, text: {contains: a}}\n"),
        ("rules", "rules: {id: r, action: mask, words: a, applies_to: answer}"),
        ("rules", "# None yet."),
        ("thresholds", "min_pass_rate: 1"),
    ],
)
def test_a_form_that_keel_accepts_is_accepted(name, text):
    load_yaml(MODELS[name], name, text.encode(), mentions=9)
    assert errors(name, text.encode()) == []


@pytest.mark.parametrize("text", ["seats: {boss: a}", "seats: {}\nsets: 1", "seats: {}\nentrypoint: a.b", ""])
def test_a_mistake_is_marked(text):
    assert errors("manifest", (PINS + text).encode())
