"""Files as CloudFormation templates, and the parts of them that hide resources."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from keel_actions.baselines.codes import TEMPLATE_HIDDEN, TEMPLATE_INVALID
from keel_actions.core.codes import FILE_LIMIT, FILE_SYNTAX
from keel_actions.core.documents import dotted
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.parsing import MAX_BYTES, Location, _Builder, parse_json, too_large
from keel_actions.core.text import shortened

# CloudFormation's own limit.
MAX_RESOURCES = 500

_SUFFIXES = (".yaml", ".yml", ".json", ".template")
_FUNCTIONS = "And Base64 Cidr Contains EachMemberEquals EachMemberIn Equals FindInMap GetAtt GetAZs"
_FUNCTIONS += " GetStackOutput If ImportValue Join Length Not Or RefAll Select Split Sub ToJsonString"
_FUNCTIONS += " Transform ValueOf ValueOfAll"
_LONG_FORMS = {"!Ref": "Ref", "!Condition": "Condition"} | {f"!{f}": f"Fn::{f}" for f in _FUNCTIONS.split()}
_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
# These add no resources of their own accord. What they expand is reported where it stands.
_PLAIN_TRANSFORMS = re.compile(r"AWS::(LanguageExtensions|Serverless-2016-10-31)")
_EXPANDING_TYPES = re.compile(r"AWS::Serverless::.*|AWS::CloudFormation::Stack(Set)?|.*::MODULE")


class _ShortForms(_Builder):
    def node(self, event: Any, depth: int) -> Any:
        if name := _LONG_FORMS.get(event.tag):
            event.tag = None
            return {name: super().node(event, depth)}
        return super().node(event, depth)


def _parse(path: str, data: bytes) -> Any:
    if path.lower().endswith(".json") or (_STARTS_AS_JSON.match(data) and not path.endswith("ml")):
        return parse_json(path, data)
    if len(data) > MAX_BYTES:
        raise too_large(path, len(data))
    try:
        return _ShortForms(path, yaml.CBaseLoader(data).get_event).document()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FILE_SYNTAX.error(
            f"This is not valid YAML: {getattr(error, 'problem', 'it is not UTF-8 text')}.",
            "Save it as UTF-8, indent with spaces, and quote text that holds ': ' or starts with a symbol.",
            path=path,
            line=mark.line + 1 if mark else None,
        ) from error


@dataclass(frozen=True)
class Template:
    path: str
    data: bytes
    body: dict[str, Any]

    def section(self, name: str) -> dict[str, Any]:
        return self.body.get(name) or {}

    @cached_property
    def resources(self) -> dict[str, dict[str, Any]]:
        return {name: each for name, each in self.section("Resources").items() if not name.startswith("Fn::")}

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        lines: dict[tuple[str | int, ...], int] = {}

        def add(node: Any, place: tuple[str | int, ...]) -> None:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    lines[*place, key.value] = key.start_mark.line + 1
                    add(value, (*place, key.value))

        try:
            for node in yaml.compose_all(self.data.replace(b"\t", b" "), yaml.CBaseLoader):
                add(node, ())
        except yaml.YAMLError:
            pass  # Some JSON is not YAML. Its findings stand at line 1.
        return lines

    def line(self, *location: str | int) -> int:
        """The line of the deepest key of the location that the file has."""
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def invalid(self, location: Location, problem: str) -> KeelError:
        return TEMPLATE_INVALID.error(
            f"{shortened(dotted(location))} {problem}.",
            "Correct the template; cfn-lint says more.",
            path=self.path,
            line=self.line(*location),
        )

    def hidden(self, judged: Collection[str]) -> Iterator[Finding]:
        places = list(_macros(self.body, ()))
        transforms = self.body.get("Transform") or []
        if not all(_PLAIN_TRANSFORMS.fullmatch(str(each)) for each in as_list(transforms)):
            places.append(("Transform",))
        for name, resource in self.resources.items():
            child = str((resource.get("Properties") or {}).get("TemplateURL"))
            child = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), child))
            if _EXPANDING_TYPES.fullmatch(resource["Type"]) and child not in judged:
                places.append(("Resources", name))
        for place in places:
            yield TEMPLATE_HIDDEN.finding(
                f"{shortened(dotted(place))} is expanded at deployment, so Keel cannot see what it makes.",
                "Commit the expanded template. For a nested stack, make TemplateURL the relative path of"
                " a template that is judged with this one.",
                path=self.path,
                line=self.line(*place),
            )


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _macros(value: Any, place: tuple[str | int, ...]) -> Iterator[Location]:
    if isinstance(value, list):
        for index, child in enumerate(value):
            yield from _macros(child, (*place, index))
    elif isinstance(value, dict):
        for key, child in value.items():
            if key.startswith(("Fn::Transform", "Fn::ForEach")):
                yield (*place, key)
            else:
                yield from _macros(child, (*place, key))


def _check_shape(template: Template) -> None:
    for section in ("Resources", "Parameters", "Mappings", "Conditions"):
        if not isinstance(template.section(section), dict):
            raise template.invalid([section], "must hold names and their definitions")
    if not template.section("Resources"):
        raise template.invalid(["Resources"], "is missing or empty")
    if len(template.resources) > MAX_RESOURCES:
        raise FILE_LIMIT.error(
            f"The template has {len(template.resources):,} resources, and the limit is {MAX_RESOURCES}.",
            "Split it.",
            path=template.path,
        )
    for name, resource in template.resources.items():
        kind = resource.get("Type") if isinstance(resource, dict) else None
        if not (isinstance(kind, str) and re.fullmatch(r"\w+(::[\w@-]+)+", kind)):
            raise template.invalid(["Resources", name], "needs a Type such as AWS::S3::Bucket")
        if not isinstance(resource.get("Properties") or {}, dict):
            raise template.invalid(["Resources", name, "Properties"], "must hold keys and values")


def read_template(path: str, data: bytes, *, required: bool) -> Template | None:
    """None for a file that is something else, such as a README or a list of parameter values."""
    named_as_one = path.lower().endswith(_SUFFIXES)
    try:
        body = _parse(path, data)
    except KeelError:
        laid_out_as_one = re.search(rb'(?m)^(Resources:|\s*"?AWSTemplateFormatVersion"?\s*:)', data)
        if required or named_as_one or (laid_out_as_one and not path.lower().endswith(".md")):
            raise
        return None
    # Bare text under a template's name is what a symbolic link reads as.
    required = required or (named_as_one and (b"AWS::" in data or isinstance(body, str)))
    body = body if isinstance(body, dict) else {}
    if not (required or body.keys() & {"Resources", "AWSTemplateFormatVersion", "Transform"}):
        return None
    template = Template(path, data, body)
    _check_shape(template)
    return template
