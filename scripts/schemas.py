"""Writes schemas/ from the models, for editors. Run it as: python -m scripts.schemas"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from keel_actions.agent.golden import Golden
from keel_actions.agent.manifest import Manifest
from keel_actions.agent.rules import RuleFile
from keel_actions.agent.script import Script
from keel_actions.agent.thresholds import Thresholds
from keel_actions.agent.tools import ToolContract
from keel_actions.broker.reads.fixture import Fixture
from keel_actions.fleet.inventory import Enrolment
from keel_actions.policy.platform import Platform

FOLDER = Path(__file__).resolve().parents[1] / "schemas"
MODELS: dict[str, type[BaseModel]] = {
    "enrolment": Enrolment,
    "fixture": Fixture,
    "golden": Golden,
    "manifest": Manifest,
    "offline-model": Script,
    "platform": Platform,
    "rules": RuleFile,
    "thresholds": Thresholds,
    "tool": ToolContract,
}

_NULL = {"type": "null"}


def _in_any_case(words: list[str]) -> JsonSchemaValue:
    """JSON Schema's patterns have no flag for case."""
    spelt = (
        "".join("[-_ ]" if letter == "-" else f"[{letter.upper()}{letter.lower()}]" for letter in word)
        for word in words
    )
    return {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}


class _Forgiving(GenerateJsonSchema):
    """Pydantic describes a value after Keel has tidied it. An editor sees it as it was typed."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        tidy = super().function_before_schema(schema)
        others = self._other_forms(schema["function"]["function"].__name__, self.resolve_ref_schema(tidy))
        return self.get_union_of_schemas([tidy, *others]) if others else tidy

    def _other_forms(self, validator: str, tidy: JsonSchemaValue) -> list[Any]:
        match validator:
            case "as_typed" | "login_spelling":
                return [{"type": ["number", "boolean"]}]
            case "_as_number":
                return [{"type": "string", "pattern": "^[0-9.]+ ?%?$"}]
            case "_as_list":
                return [tidy["items"], _NULL]
            case "_as_mapping":
                return [_NULL]
            case "_by_environment":
                return [tidy["additionalProperties"]]
            case "_with_input":
                return [{"type": "string"}]
            case "seat_spelling" | "_lower" | "_refusal":
                return [_in_any_case(tidy["enum"])]
        return []

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        keys = self.generate_inner(schema["keys_schema"]) if "keys_schema" in schema else {}
        if any("$ref" in form for form in keys.get("anyOf", ())):
            described["propertyNames"] = keys
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def generated() -> Iterator[tuple[Path, str]]:
    for name, model in MODELS.items():
        schema = {
            "$schema": _Forgiving.schema_dialect,
            **model.model_json_schema(schema_generator=_Forgiving),
        }
        if not schema.get("required"):
            # A file with nothing but comments.
            schema["type"] = ["object", "null"]
        yield FOLDER / f"{name}.schema.json", json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in generated():
        path.write_text(text, encoding="utf-8")
