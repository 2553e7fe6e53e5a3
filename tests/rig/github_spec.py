"""GitHub's OpenAPI description: it routes the stand-in's requests, and judges them and the replies."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jsonschema_rs

from tests.support.programs import unavailable

_FILE = Path(__file__).with_suffix("") / "node_modules/@octokit/openapi/generated/api.github.com.json"
_BLANKS = {"integer": 1, "number": 1, "boolean": False, "array": []}
_TEXTS = {"date-time": "2027-01-01T00:00:00Z", "uri": "https://example.com/", "email": "a@example.com"}


@cache
def _description():
    if not _FILE.exists():
        unavailable("GitHub's OpenAPI description is not installed; run `make tools`")
    return json.loads(_FILE.read_bytes())


def _resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = _description()["components"][kind][name]
    return node


def _json_schema(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if isinstance(node, list):
        return [_json_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    node = _resolved(node)
    schema = {key: _json_schema(value) for key, value in node.items() if key not in ("example", "examples")}
    return {"anyOf": [{"type": "null"}, schema]} if node.get("nullable") is True else schema


def _completed(schema, value):
    """With a filler for each required field that it lacks. A field that GitHub has not is refused."""
    schema = _resolved(schema)
    if "allOf" in schema:
        parts = [_resolved(each) for each in schema["allOf"]]
        schema = {
            "properties": {name: field for each in parts for name, field in each["properties"].items()},
            "required": [name for each in parts for name in each.get("required", ())],
        }
    if isinstance(value, list):
        return [_completed(schema["items"], each) for each in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    known = schema["properties"]
    assert value.keys() <= known.keys(), f"GitHub's description has no {value.keys() - known.keys()}"
    fillers = {name: _filler(known[name]) for name in schema.get("required", ()) if name not in value}
    return fillers | {name: _completed(known[name], each) for name, each in value.items()}


def _filler(schema):
    schema = _resolved(schema)
    if schema.get("nullable"):
        return None
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _filler(choices[0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "string":
        return _TEXTS.get(schema.get("format"), "filler")
    return _completed(schema, {}) if schema["type"] == "object" else _BLANKS[schema["type"]]


@dataclass(eq=False)
class Operation:
    method: str
    pattern: str
    described: dict

    def __post_init__(self):
        self._validator = cache(self._compile)

    def _schema(self, status):
        part = self.described["requestBody"] if status is None else self.described["responses"][str(status)]
        return _resolved(part).get("content", {}).get("application/json", {}).get("schema")

    def _compile(self, status):
        return jsonschema_rs.Draft4Validator(_json_schema(self._schema(status)))

    def check_request(self, query, body):
        names = {_resolved(each)["name"] for each in self.described.get("parameters", ())}
        assert query.keys() <= names, f"{self.described['operationId']} takes no {query.keys() - names}"
        if body is not None:
            unknown = body.keys() - _resolved(self._schema(None))["properties"].keys()
            assert not unknown, f"{self.described['operationId']} takes no {unknown}"
            self._validator(None).validate(body)

    def reply(self, status, value):
        """Raises KeyError for a status that GitHub does not give."""
        if (schema := self._schema(status)) is None:
            assert value is None
            return None
        value = _completed(schema, value)
        self._validator(status).validate(value)
        return value


@cache
def operations():
    """By operationId."""
    return {
        described["operationId"]: Operation(method.upper(), re.sub(r"\{\w+\}", "([^/]+)", path), described)
        for path, methods in _description()["paths"].items()
        for method, described in methods.items()
    }
