"""Files as CloudFormation templates, and the parts of them that hide resources."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keel_actions.baselines.codes import TEMPLATE_HIDDEN, TEMPLATE_INVALID
from keel_actions.core.codes import FILE_LIMIT, FILE_SYNTAX
from keel_actions.core.documents import dotted
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.parsing import Location, locator, parse_json, parse_yaml
from keel_actions.core.text import shortened

# CloudFormation's own limit.
MAX_RESOURCES = 500
MAX_STEPS = 2_000_000

_SUFFIXES = (".yaml", ".yml", ".json", ".template")
_FUNCTIONS = {
    "And", "Base64", "Cidr", "Condition", "Contains", "EachMemberEquals", "EachMemberIn", "Equals",
    "FindInMap", "GetAtt", "GetAZs", "GetStackOutput", "If", "ImportValue", "Join", "Length", "Not", "Or",
    "Ref", "RefAll", "Select", "Split", "Sub", "ToJsonString", "Transform", "ValueOf", "ValueOfAll",
}  # fmt: skip
_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
# These add no resources of their own accord. What they expand is reported where it stands.
_PLAIN_TRANSFORMS = re.compile(r"AWS::(LanguageExtensions|Serverless-2016-10-31)")
_EXPANDING_TYPES = re.compile(r"AWS::Serverless::.*|AWS::CloudFormation::Stack(Set)?|.*::MODULE")


def _parse(path: str, data: bytes) -> Any:
    def long_form(tag: str, value: Any) -> dict[str, Any]:
        if tag not in _FUNCTIONS:
            raise FILE_SYNTAX.error(
                f"!{shortened(tag)} is not one of CloudFormation's functions.",
                "Correct it, or commit the template as your tool renders it.",
                path=path,
                line=data.count(b"\n", 0, max(0, data.find(f"!{tag}".encode()))) + 1,
            )
        return {tag if tag in ("Ref", "Condition") else f"Fn::{tag}": value}

    if path.lower().endswith(".json") or (_STARTS_AS_JSON.match(data) and not path.endswith("ml")):
        return parse_json(path, data)
    return parse_yaml(path, data, tagged=long_form)


@dataclass
class Template:
    path: str
    data: bytes
    body: dict[str, Any]
    steps: int = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise FILE_LIMIT.error(
                f"Its conditions and functions expand to more than {MAX_STEPS:,} values.",
                "Split the template, or give it fewer conditions.",
                path=self.path,
            )

    def section(self, name: str) -> dict[str, Any]:
        return self.body.get(name) or {}

    @cached_property
    def resources(self) -> dict[str, dict[str, Any]]:
        return {name: each for name, each in self.section("Resources").items() if not name.startswith("Fn::")}

    @cached_property
    def line(self) -> Callable[[Location], int]:
        return locator(self.data)

    def invalid(self, location: Location, problem: str) -> KeelError:
        return TEMPLATE_INVALID.error(
            f"{shortened(dotted(location))} {problem}.",
            "Correct the template; cfn-lint says more.",
            path=self.path,
            line=self.line(location),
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
                line=self.line(place),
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
        raise template.invalid(["Resources"], "is missing or empty, so this is no CloudFormation template")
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
