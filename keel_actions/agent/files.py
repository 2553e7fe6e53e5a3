"""Reads an agent repository's files into models, and keeps every complaint."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from keel_actions.agent.codes import DUPLICATE_ID, FILE_IGNORED
from keel_actions.agent.golden import Golden
from keel_actions.agent.manifest import Manifest
from keel_actions.agent.rules import Rule, RuleFile
from keel_actions.agent.thresholds import Thresholds
from keel_actions.agent.tools import ToolContract
from keel_actions.core.codes import FILE_MISSING, FILE_SYNTAX
from keel_actions.core.documents import load_json, load_yaml, validated
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.model import Model, as_typed
from keel_actions.core.parsing import MAX_BYTES, Location, decoded, line_of, parse_json, parse_yaml, too_large
from keel_actions.core.schemas import JsonSchema
from keel_actions.core.text import shown
from keel_actions.core.tree import Tree

T = TypeVar("T")

MANIFEST = ("manifest.yaml", "manifest.yml")
THRESHOLDS = ("thresholds.yaml", "thresholds.yml")
ANSWER_SCHEMA = "answer.schema.json"
PROMPT = "prompt.txt"
SCRIPTS = ("offline-model.yaml", "offline-model.yml")
FIXTURES = "data/fixtures"

_YAML = (".yaml", ".yml")
# A README may show examples.
_FENCED = re.compile(rb"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
_LOOKS_LIKE = {
    "goldens": re.compile(rb"""^[^\w\n]*(question|turns|expected)["']? *:|"expected" *:""", re.MULTILINE),
    "rules": re.compile(rb"""^[^\w\n]*(words|patterns)["']? *:""", re.MULTILINE),
}
_MAX_MENTIONS = 200
_BATCH = 2000


class PlacedRule(NamedTuple):
    path: str
    position: int
    rule: Rule


class _AnswerSchema(Model):
    answer: JsonSchema


def _answer_schema(path: str, data: bytes) -> dict[str, Any]:
    return validated(_AnswerSchema, {"answer": parse_json(path, data)}, path, data).answer


class AgentFiles:
    """Each part is read when first used. A file that cannot be read is left out, and is in `problems`."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.problems: list[Finding] = []

    def read_everything(self) -> list[Finding]:
        _ = self.manifest, self.prompt, self.thresholds, self.rules, self.tools, self.goldens
        return self.problems

    def refuse_problems(self) -> None:
        """Raise what is wrong with the parts read so far."""
        if self.problems:
            raise KeelError(*self.problems)

    def required_manifest(self) -> Manifest:
        if self.manifest is None:
            raise KeelError(*self.problems)
        return self.manifest

    def line(self, path: str, location: Location) -> int:
        return line_of(self.tree.read(path) or b"", location)

    @cached_property
    def manifest_path(self) -> str:
        return self._one_of(MANIFEST)

    @cached_property
    def thresholds_path(self) -> str:
        return self._one_of(THRESHOLDS)

    @cached_property
    def manifest(self) -> Manifest | None:
        path = self.manifest_path
        if path not in self.tree.entries:
            fix = "Run this in an agent's repository, or make one: keel init DIR"
            self.problems.append(FILE_MISSING.finding(f"There is no {path}.", fix, path=path))
        loaded = self._load([path], lambda *file: load_yaml(Manifest, *file, mentions=_MAX_MENTIONS))
        return loaded.get(path)

    @cached_property
    def prompt(self) -> str:
        if PROMPT not in self.tree.entries and self.manifest and not self.manifest.entrypoint:
            fix = f"Write the agent's instructions in {PROMPT}, or name an entrypoint in the manifest."
            self.problems.append(FILE_MISSING.finding(f"There is no {PROMPT}.", fix, path=PROMPT))
        return self._load([PROMPT], decoded).get(PROMPT, "")

    @cached_property
    def script(self) -> bytes | None:
        return self.tree.read(self._one_of(SCRIPTS))

    @cached_property
    def fixtures(self) -> dict[str, bytes]:
        return self.tree.read_all(self.tree.under(FIXTURES))

    @cached_property
    def thresholds(self) -> Thresholds:
        path = self.thresholds_path
        return self._load([path], lambda *file: load_yaml(Thresholds, *file)).get(path) or Thresholds()

    @cached_property
    def answer_schema(self) -> dict[str, Any] | None:
        return self._load([ANSWER_SCHEMA], _answer_schema).get(ANSWER_SCHEMA)

    @cached_property
    def tools(self) -> dict[str, ToolContract]:
        """By path. The other files under tools/ are the write tools' code."""
        paths = [path for path in self.tree.under("tools") if path.lower().endswith(".json")]
        tools = self._load(paths, lambda *file: load_json(ToolContract, *file))
        self._refuse_twins("tool", ((path, ["name"], tool.name) for path, tool in tools.items()))
        return tools

    @cached_property
    def rules(self) -> list[PlacedRule]:
        files = self._load(self._yaml_files("rules"), lambda *file: load_yaml(RuleFile, *file))
        rules = [PlacedRule(path, *each) for path, file in files.items() for each in enumerate(file.rules)]
        self._refuse_twins("rule", ((path, ["rules", at, "id"], rule.id) for path, at, rule in rules))
        return rules

    @cached_property
    def goldens(self) -> dict[str, Golden]:
        """By path, retired ones too."""
        goldens = self.goldens_at(self._yaml_files("goldens"))
        self._refuse_twins("golden", ((path, ["id"], golden.id) for path, golden in goldens.items()))
        return goldens

    @cached_property
    def active_goldens(self) -> dict[str, Golden]:
        return {path: golden for path, golden in self.goldens.items() if golden.retired is None}

    def goldens_at(self, paths: Iterable[str]) -> dict[str, Golden]:
        """Only these files, for a caller that knows which ones changed."""
        schema = self.answer_schema

        def load(path: str, data: bytes) -> Golden:
            value = parse_yaml(path, data)
            if schema and isinstance(value, dict) and isinstance(expected := value.get("expected"), dict):
                expected["answer_fields"] = _with_text_fields(expected.get("answer_fields"), schema)
            return validated(Golden, value, path, data)

        return self._load((path for path in paths if is_yaml_under("goldens", path)), load)

    def _one_of(self, names: tuple[str, str]) -> str:
        present = [name for name in names if name in self.tree.entries]
        if len(present) > 1:
            message = f"Both {names[0]} and {names[1]} exist."
            self.problems.append(FILE_SYNTAX.finding(message, "Keep one of the two.", path=names[1]))
        return (present or names)[0]

    def _contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        readable = []
        for path in paths:
            if entry := self.tree.entries.get(path):
                if entry.size > MAX_BYTES:
                    self.problems.extend(too_large(path, entry.size).findings)
                else:
                    readable.append(path)
        for start in range(0, len(readable), _BATCH):
            yield from self.tree.read_all(readable[start : start + _BATCH]).items()

    def _load(self, paths: Iterable[str], load: Callable[[str, bytes], T]) -> dict[str, T]:
        loaded = {}
        for path, data in self._contents(paths):
            try:
                loaded[path] = load(path, data)
            except KeelError as error:
                self.problems.extend(error.findings)
        return loaded

    def _yaml_files(self, folder: str) -> list[str]:
        paths = self.tree.under(folder)
        others = [path for path in paths if not is_yaml_under(folder, path)]
        for path, data in self._contents(others):
            # UTF-16 has a NUL beside each ASCII letter.
            if _LOOKS_LIKE[folder].search(_FENCED.sub(b"", data.replace(b"\0", b""))):
                message = f"This looks like one of the {folder}, and only .yaml and .yml files are read."
                fix = f"Rename it to end in .yaml, or move it out of {folder}/."
                self.problems.append(FILE_IGNORED.finding(message, fix, path=path))
        return [path for path in paths if is_yaml_under(folder, path)]

    def _refuse_twins(self, what: str, named: Iterable[tuple[str, Location, str]]) -> None:
        first: dict[str, str] = {}
        for path, location, name in named:
            if name in first:
                message = f"The {what} {shown(name)} is also in {first[name]}."
                fix = f"Give each {what} its own {location[-1]}."
                self.problems.append(
                    DUPLICATE_ID.finding(message, fix, path=path, line=self.line(path, location))
                )
            first.setdefault(name, path)


def is_yaml_under(folder: str, path: str) -> bool:
    return path.startswith(f"{folder}/") and path.lower().endswith(_YAML)


def _with_text_fields(value: Any, schema: Any) -> Any:
    """Where the answer schema wants text, an unquoted 1.10 is the text that was typed."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        return {key: _with_text_fields(item, properties.get(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_text_fields(item, schema.get("items")) for item in value]
    is_text = schema.get("type") in ("string", ["string"], ["string", "null"], ["null", "string"])
    return as_typed(value) if is_text and not isinstance(value, bool) else value
