"""Intrinsic functions as plain values, in every way that a template can be deployed.

Checkov passes what it cannot resolve, so it is only ever shown plain values.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from keel_actions.baselines.templates import Template, as_list
from keel_actions.core.model import as_typed
from keel_actions.core.patterns import compiled

T = TypeVar("T")
# The keys to keep, each with the shape of its value. An empty shape keeps everything.
Shape = dict[str, "Shape"]

MAX_WAYS = 256
_MAX_TEXT = 1 << 20
_ZONES = [f"<zone {number}>" for number in range(6)]
_ANY_OUTPUT = re.compile(r"Custom::|AWS::(CloudFormation|SSM|ServiceCatalog)::|(?!AWS::)")


class Unknown(str):
    """Text that is settled only at deployment. It spells each open part as ${NAME}."""

    # The same text, with * for each open part that can be set to it.
    worst: str


class UnresolvableError(Exception):
    pass


def unknown(text: str, worst: str = "*") -> Unknown:
    value = Unknown(text)
    value.worst = worst
    return value


def _joined(parts: Sequence[Any]) -> str:
    texts = [as_typed(part) for part in parts]
    if sum(map(len, texts)) > _MAX_TEXT:
        raise UnresolvableError("a function makes more than 1 MiB of text")
    text = "".join(texts)
    if "{{resolve:" in text or any(isinstance(part, Unknown) for part in texts):
        worst = "".join(getattr(part, "worst", part) for part in texts)
        return unknown(text, re.sub(r"\{\{resolve:[^{}]*\}\}", "*", worst))
    return text


def _allows_star(parameter: dict[str, Any]) -> bool:
    if "AWS::" in parameter.get("Type", ""):
        return False
    try:
        return bool(compiled(str(parameter.get("AllowedPattern", ".*"))).fullmatch("*"))
    except ValueError:
        return True


class Deployment:
    """One way to deploy a template. A reference to a resource becomes <NAME> or <NAME.ATTRIBUTE>."""

    def __init__(self, template: Template, picks: Sequence[int]) -> None:
        self.template = template
        self.picks = list(picks)
        self.widths: list[int] = []
        self.chosen: dict[str, Any] = {}
        self.conditions: dict[str, bool] = {}

    def choose(self, question: str, options: Sequence[T]) -> T:
        if question not in self.chosen:
            if len(self.picks) == len(self.widths):
                self.picks.append(0)
            self.chosen[question] = options[self.picks[len(self.widths)]]
            self.widths.append(len(options))
        choice: T = self.chosen[question]
        return choice

    def exists(self, resource: dict[str, Any]) -> bool:
        return "Condition" not in resource or self.condition(resource["Condition"])

    def condition(self, name: str) -> bool:
        if name not in self.conditions:
            self.conditions[name] = self._holds(self.template.section("Conditions")[name])
        return self.conditions[name]

    def _holds(self, test: Any) -> bool:
        match test:
            case {"Condition": name}:
                return self.condition(name)
            case {"Fn::Not": [inner]}:
                return not self._holds(inner)
            case {"Fn::And": tests}:
                return all(map(self._holds, tests))
            case {"Fn::Or": tests}:
                return any(map(self._holds, tests))
            case {"Fn::Equals": sides}:
                left, right = (as_typed(self.value(side)) for side in sides)
                if not any(isinstance(side, Unknown) or "<" in side for side in (left, right)):
                    return bool(left == right)
        return self.choose(json.dumps(test), (True, False))

    def value(self, source: Any, shape: Shape | None = None) -> Any:
        self.template.spend(1 + (len(source) >> 6 if isinstance(source, str) else 0))
        if isinstance(source, list):
            return [value for each in source if (value := self.value(each, shape)) is not None]
        if not isinstance(source, dict):
            return _joined([source]) if isinstance(source, str) else source
        if len(source) == 1 and (name := next(iter(source))).startswith(("Fn::", "Ref")):
            if name == "Fn::If":
                condition, if_true, if_false = source[name]
                return self.value(if_true if self.condition(condition) else if_false, shape)
            if name == "Ref" or name.startswith("Fn::"):
                return self._call(name, source[name], shape)
        return {
            key: value
            for key, each in source.items()
            if (not shape or key in shape) and (value := self.value(each, (shape or {}).get(key))) is not None
        }

    def _call(self, function: str, source: Any, shape: Shape | None) -> Any:
        match function, source:
            case "Fn::FindInMap", [name, first, second, *default]:
                found = self.template.section("Mappings")
                for key in (name, first, second):
                    found = self._look_up(found, as_typed(self.value(key)))
                return self.value(default[0]["DefaultValue"] if found is None else found, shape)
            case "Fn::Select", [index, list(items)] if str(index).isdecimal():
                return self.value(items[int(index)], shape)
            case "Fn::Sub", _:
                return self._substituted(*as_list(source))
        return self._computed(function, self.value(source))

    def _computed(self, function: str, argument: Any) -> Any:
        match function, argument:
            case "Ref" | "Fn::GetAtt", _:
                return self._reference(".".join(as_list(argument)))
            case "Fn::Join", [separator, list(parts)]:
                return _joined([piece for part in parts for piece in (separator, part)][1:])
            case "Fn::Split", [separator, text] if not isinstance(text, Unknown):
                return text.split(separator)
            case "Fn::Select", [index, list(items)] if not isinstance(index, Unknown):
                return items[int(index)]
            case "Fn::Select", [index, Unknown() as items]:
                return unknown(f"{items}[{index}]", items.worst)
            case "Fn::GetAZs", _:
                return _ZONES
            case "Fn::Base64" | "Fn::ToJsonString", _:
                return argument
        return unknown(f"${{{function}}}")

    def _look_up(self, mapping: dict[str, Any] | None, key: str) -> Any:
        if mapping and (isinstance(key, Unknown) or "<" in key):
            key = self.choose(f"{key} in {list(mapping)}", [*mapping, *self._other_keys()])
        return (mapping or {}).get(key)

    def _other_keys(self) -> list[str]:
        """Without DefaultValue, a key that the mapping lacks cannot be deployed."""
        return [""] if b"DefaultValue" in self.template.data else []

    def _substituted(self, text: str, variables: dict[str, Any] | None = None) -> str:
        parts: list[Any] = re.split(r"\$\{([^!}][^}]{0,255})\}", text)
        given = {name: self.value(each) for name, each in (variables or {}).items()}
        parts[1::2] = [given[n] if n in given else self._reference(n) for n in parts[1::2]]
        return _joined(parts)

    def _reference(self, name: str) -> Any:
        if name == "AWS::NoValue":
            return None
        if name == "AWS::Partition":
            return "aws"
        if name in self.template.section("Parameters"):
            return self._parameter(name, self.template.section("Parameters")[name])
        resource = self.template.resources.get(name.partition(".")[0])
        if name.startswith("AWS::") or (resource and not _ANY_OUTPUT.match(resource["Type"])):
            return f"<{name}>"
        return unknown(f"${{{name}}}")

    def _parameter(self, name: str, parameter: dict[str, Any]) -> Any:
        """Whoever deploys can override a default, so only AllowedValues settles a parameter."""
        kind = parameter.get("Type", "String")
        is_list = "List" in kind
        if not kind.startswith("AWS::SSM::"):
            if parameter.get("AllowedValues") and not is_list:
                return self.choose(name, parameter["AllowedValues"])
            if parameter.get("Default") is not None and self.choose("defaults", (True, False)):
                default = as_typed(parameter["Default"])
                return (
                    [_joined([each.strip()]) for each in default.split(",")]
                    if is_list
                    else _joined([default])
                )
        text = f"${{{name}}}"
        return unknown(text, "*" if "AWS::SSM::" in kind or _allows_star(parameter) else text)


def every_way(template: Template, read: Callable[[Deployment], T]) -> Iterator[tuple[T, Deployment]]:
    """What `read` gives under each combination of the choices that it meets."""
    picks: list[int] = []
    for _ in range(MAX_WAYS):
        deployment = Deployment(template, picks)
        try:
            value = read(deployment)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise UnresolvableError("a function is malformed, or names what the template lacks") from error
        yield value, deployment
        picks = deployment.picks
        while picks and picks[-1] + 1 == deployment.widths[len(picks) - 1]:
            picks.pop()
        if not picks:
            return
        picks[-1] += 1
    raise UnresolvableError(f"its conditions and parameters combine in more than {MAX_WAYS} ways")
