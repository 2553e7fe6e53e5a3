"""Templates and a tier in, a report out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from keel_actions.baselines.cases import Case, Cases, shape_of
from keel_actions.baselines.catalog import items_under
from keel_actions.baselines.checkov import ask
from keel_actions.baselines.codes import UNRESOLVED
from keel_actions.baselines.resolve import Shape
from keel_actions.baselines.templates import Template, read_template
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.progress import Progress, Silent
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed, shortened, shown
from keel_actions.core.tiers import Effect, Tier, effect_of
from keel_actions.policy.baselines import BaselinePolicy, Item

TITLE = "keel baseline"

_WAYS_ON = (
    "Three ways on: fix the template; lower the tier, by a change to `environments` in manifest.yaml that"
    " two seats sign (critical items block at every tier); or ask the platform's maintainers to change the"
    " baseline. Comments and suppressions have no effect."
)
_SETTLE = (
    "Write the value in the template, or give its parameter AllowedValues that all meet the item"
    " (for a principal or an ARN, an AllowedPattern that refuses *)."
)


def _written(source: Any, shape: Shape) -> Any:
    """Only the parts that the item reads, since their neighbours may be secret."""
    if isinstance(source, list):
        return [_written(each, shape) for each in source]
    if not (shape and isinstance(source, dict)):
        return source
    if isinstance(branches := source.get("Fn::If"), list):
        return {"Fn::If": _written(branches, shape)}
    return {key: _written(each, shape[key]) for key, each in source.items() if key in shape} or "..."


@dataclass(frozen=True)
class _Subject:
    """One resource under one item."""

    template: Template
    name: str
    item: Item
    cases: Sequence[Case]

    @property
    def resource(self) -> dict[str, Any]:
        return self.template.resources[self.name]

    def has(self) -> str:
        item = self.item
        written = _written(self.resource.get("Properties") or {}, shape_of(item.reads))
        if item.secret:
            places = written if isinstance(written, dict) else item.reads
            return f"a value (not shown) in {listed(places, 'or')}"
        if item.related and not item.checkov:
            return f"no {listed((each.type for each in item.related), 'or')} that meets the item"
        # What is read only to find a related resource is no part of the answer.
        names = {each.name for each in item.related}
        if isinstance(written, dict) and (own := [key for key in written if key not in names]):
            return ", ".join(f"{key}: {shown(written[key])}" for key in own)
        deciding = [read for read in item.reads if read not in item.any_value] or item.reads[:1]
        return f"no {listed(dict.fromkeys(read.split('.')[-1] for read in deciding), 'or')}"

    def finding(self, answers: Sequence[str]) -> Finding | None:
        item = self.item
        unmet = [(case, got) for case, got in zip(self.cases, answers, strict=True) if got != "PASSED"]
        if not unmet:
            return None
        path, name = self.template.path, shortened(self.name)
        places = (("Resources", self.name, "Properties", *read.split(".")) for read in item.reads)
        written = [place for place in places if place[3] in (self.resource.get("Properties") or {})]
        line = self.template.line(written[0] if written and not item.related else ("Resources", self.name))
        for case, answer in unmet:
            if answer == "FAILED" and not case.doubt:
                when = case.when and f", which fails{case.when}"
                message = f"{name} needs {item.needs}. It has {self.has()}{when}."
                return Finding(item.id, item.severity, f"{message} {item.reason}", item.fix, path, line)
        case, _ = unmet[0]
        doubt = case.doubt or "the check could not read its properties"
        message = f"{name} needs {item.needs} ({item.id}), and Keel cannot tell{case.when}: {doubt}."
        fix = _SETTLE if case.doubt else "Correct the shape of the properties; cfn-lint says what is wrong."
        return replace(UNRESOLVED.finding(message, fix, path=path, line=line), severity=item.severity)


def _judged(subjects: Sequence[_Subject], progress: Progress) -> Iterator[tuple[_Subject, Finding]]:
    questions = [
        (subject.item.id, subject.resource["Type"], case.properties)
        for subject in subjects
        for case in subject.cases
        if case.properties is not None
    ]
    items = {subject.item.id: subject.item for subject in subjects}
    answers = iter(ask(list(items.values()), questions, progress))
    for subject in subjects:
        own = ["UNKNOWN" if case.properties is None else next(answers) for case in subject.cases]
        if finding := subject.finding(own):
            yield subject, finding


def _subjects(templates: Sequence[Template], items: Sequence[Item]) -> tuple[list[_Subject], list[str]]:
    """What there is to judge, and the resource types that no item applies to."""
    by_type = defaultdict(list)
    for item in items:
        for kind in item.types:
            by_type[kind].append(item)
    subjects = []
    for template in templates:
        cases = Cases(template)
        for name, resource in template.resources.items():
            subjects += [
                _Subject(template, name, item, list(cases.of(name, item)))
                for item in by_type[resource["Type"]]
            ]
    return subjects, sorted(kind for kind, found in by_type.items() if not found)


def judge_templates(
    files: Mapping[str, bytes],
    policy: BaselinePolicy,
    tier: Tier,
    *,
    all_templates: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Files that are not templates are listed as not judged or, with `all_templates`, refused."""
    if not files:
        return Report(TITLE, tier=tier, headline="no templates")
    findings: list[Finding] = []
    templates: dict[str, Template] = {}
    others = []
    for path, data in files.items():
        try:
            if template := read_template(path, data, required=all_templates):
                templates[path] = template
            else:
                others.append(path)
        except KeelError as error:
            findings += error.findings
    for template in templates.values():
        findings += template.hidden(templates)
    unjudged: list[str] = []
    unmet: list[tuple[_Subject, Finding]] = []
    try:
        subjects, unjudged = _subjects(list(templates.values()), items_under(policy))
        unmet = list(_judged(subjects, progress or Silent()))
    except KeelError as error:
        findings += error.findings
    rows = [
        (finding.place, subject.name, subject.item.id, finding.severity, subject.has(), subject.item.needs)
        for subject, finding in unmet
        if effect_of(finding.severity, tier) is Effect.BLOCK
    ]
    columns = ("Where", "Resource", "Item", "Severity", "The template has", f"{tier.capitalize()} needs")
    left_out = {"no baseline for the type": unjudged, "not CloudFormation": others}
    notes = [f"Not judged, {why}: {listed(names, limit=100)}." for why, names in left_out.items() if names]
    resources = sum(len(template.resources) for template in templates.values())
    return Report(
        TITLE,
        [*findings, *(finding for _, finding in unmet)],
        tier,
        headline=f"{counted(resources, 'resource')} in {counted(len(templates), 'template')}, at {tier}",
        notes=[*notes, _WAYS_ON] if rows else notes,
        tables=[Table("Baseline items that block", columns, rows)] if rows else [],
        data={"tier": tier, "not_judged": [*unjudged, *others]},
    )
