"""What Checkov is asked: one resource's deciding properties, for one item and one way to deploy."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from keel_actions.baselines.resolve import Deployment, Shape, Unknown, UnresolvableError, every_way, unknown
from keel_actions.baselines.templates import Template
from keel_actions.core.text import listed
from keel_actions.policy.baselines import Item, Related

# CloudFormation reads YAML 1.1, and takes text for booleans and numbers.
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_SMALL_NUMBER = re.compile(r"-?[0-9]{1,5}")
# In these parts of a policy, the worst that an unknown value can be is a wildcard.
_POLICY_NAMES = {"Resource", "NotResource", "Principal", "NotPrincipal", "Condition", "Sid", "SourceArn"}
# What a resource gives out is a name, an address or a zone. Anywhere else, it is an unknown value.
_REFERENCE = re.compile(r"<[\w.:]+>")
_TAKES_REFERENCES = re.compile(r"Arn|Id|Name|Bucket|Cidr|Zone|Principal|Group|Subnet|Role|Key")
_JSON_TEXT = {"PolicyDocument", "AssumeRolePolicyDocument", "Policy"}


@dataclass(frozen=True)
class Case:
    # None when the values are too open to ask about.
    properties: dict[str, Any] | None
    when: str = ""
    # If set, the case cannot show that the item fails, only that it may.
    doubt: str = ""


def shape_of(paths: Iterable[str]) -> Shape:
    shape: Shape = {}
    for path in paths:
        level = shape
        for key in path.split("."):
            level = level.setdefault(key, {})
    return shape


class _Spelling:
    """Gives each value the one spelling that checks know, and notes those that are unknown."""

    def __init__(self, item: Item, *, worst: bool) -> None:
        self.item, self.worst = item, worst
        self.open: dict[str, None] = {}
        self.starred: dict[str, None] = {}

    def of(self, value: Any, keys: tuple[str, ...] = ()) -> Any:
        if isinstance(value, str) and keys[-1] in _JSON_TEXT:
            return self._document(value, keys)
        if isinstance(value, dict):
            return {key: self.of(each, (*keys, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self.of(each, keys) for each in value]
        if isinstance(value, Unknown):
            return self._unknown(value, keys)
        if isinstance(value, str):
            if _REFERENCE.search(value) and not _TAKES_REFERENCES.search(keys[-1]):
                return self._unknown(unknown(value, value), keys)
            return int(value) if _SMALL_NUMBER.fullmatch(value) else _BOOLEANS.get(value.lower(), value)
        return value

    def _document(self, text: str, keys: tuple[str, ...]) -> Any:
        with suppress(ValueError, RecursionError):
            if not isinstance(text, Unknown) and isinstance(document := json.loads(text), dict):
                return self.of(document, keys)
        self.open[keys[-1]] = None
        return None

    def _unknown(self, value: Unknown, keys: tuple[str, ...]) -> str:
        if any(key in self.item.any_value for key in keys):
            return value
        if _POLICY_NAMES.isdisjoint(keys):
            self.open[keys[-1]] = None
        # AWS takes a wildcard for a whole principal only.
        elif value.worst != value and not ("Principal" in keys and value.worst.strip("*")):
            self.starred[keys[-1]] = None
            return value.worst if self.worst else value
        return value


def _properties(deployment: Deployment, resource: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    return {**deployment.value(resource.get("Properties") or {}, shape_of(paths))}


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _link(value: Any, *, within: bool = False) -> str:
    """The same for every reference to one resource."""
    reference = (re.search if within else re.fullmatch)(r"<(\w+)(\.\w+)?>", str(value))
    return f"<{reference[1]}>" if reference else str(value)


def _target(way: Deployment, resource: dict[str, Any], related: Related) -> str:
    return _link(_at(_properties(way, resource, [related.by]), related.by), within=related.within)


class Cases:
    def __init__(self, template: Template) -> None:
        self.template = template
        self._links: dict[Related, dict[str, dict[str, None]]] = {}

    def _linked(self, related: Related) -> dict[str, dict[str, None]]:
        """The resources that may refer to each target, so that the others' conditions are never tried."""
        if related not in self._links:
            links = self._links[related] = defaultdict(dict)
            for name, resource in self.template.resources.items():
                if resource["Type"] == related.type:
                    for target in self._targets(resource, related):
                        links[target][name] = None
        return self._links[related]

    def _targets(self, resource: dict[str, Any], related: Related) -> Iterator[str]:
        with suppress(UnresolvableError):
            for target, _ in every_way(self.template, lambda way: _target(way, resource, related)):
                yield target

    def _related(self, way: Deployment, name: str, related: Related) -> Iterator[dict[str, Any]]:
        targets = [f"<{name}>"]
        if related.name:
            own = _properties(way, self.template.resources[name], [related.name])
            targets += map(_link, own.values())
        for other in dict.fromkeys(n for target in targets for n in self._linked(related).get(target, ())):
            resource = self.template.resources[other]
            if _target(way, resource, related) in targets and way.exists(resource):
                yield _properties(way, resource, related.reads) if related.reads else {}

    def of(self, name: str, item: Item) -> Iterator[Case]:
        resource = self.template.resources[name]

        def read(way: Deployment) -> dict[str, Any] | None:
            if not way.exists(resource):
                return None
            properties = _properties(way, resource, item.reads)
            if item.related:
                properties["Related"] = [r for each in item.related for r in self._related(way, name, each)]
            return properties

        try:
            for properties, way in every_way(self.template, read):
                if properties is not None:
                    yield from _cases(item, properties, self._when(way))
        except UnresolvableError as error:
            yield Case(None, doubt=str(error))

    def _when(self, way: Deployment) -> str:
        facts = [f"{name} is {str(holds).lower()}" for name, holds in way.conditions.items()]
        if way.chosen.get("defaults"):
            facts.append("parameters keep their defaults")
        return f" when {listed(facts)}" if facts else ""


def _cases(item: Item, properties: dict[str, Any], when: str) -> Iterator[Case]:
    spelling = _Spelling(item, worst=False)
    plain = spelling.of(properties)
    if spelling.open:
        yield Case(None, when, f"{listed(spelling.open)} can be set at deployment")
        return
    yield Case(plain, when)
    if spelling.starred:
        worst = _Spelling(item, worst=True).of(properties)
        yield Case(worst, when, f"{listed(spelling.starred)} can be set to * at deployment")
