"""The goldens, held against the data, the answer schema and the rules."""

from collections.abc import Iterator, Mapping
from typing import Any

from keel_actions.agent.codes import DUPLICATE_ID
from keel_actions.agent.files import AgentFiles
from keel_actions.agent.golden import Expected, Golden, Kind
from keel_actions.agent.rules import Action, Place, Rule
from keel_actions.check import codes
from keel_actions.check.citations import missing_citations
from keel_actions.core.documents import dotted
from keel_actions.core.findings import Code, Finding
from keel_actions.core.parsing import Location
from keel_actions.core.schemas import validator_for
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed, shortened, shown
from keel_actions.harness.rules import rule_matches
from keel_actions.policy.platform import Platform
from keel_actions.seats.loosening.goldens import is_prose

# What the harness calls its own two rules.
_BUILT_IN_RULES = ("secret", "guardrail")
# A golden names only some of an answer's fields.
_ABOUT_OTHER_FIELDS = {
    "required",
    "minProperties",
    "dependentRequired",
    "anyOf",
    "oneOf",
    "not",
    "then",
    "else",
}

_Complaint = tuple[Code, str, Location, str, str]


def _citations(files: AgentFiles, expected: Mapping[str, Expected]) -> Iterator[_Complaint]:
    cited = [(path, *each) for path, answer in expected.items() for each in answer.citations.items()]
    missing = missing_citations(files.tree, (value for _, _, value in cited if value))
    for path, key, value in cited:
        if value in missing:
            message = f"expected.{key} cites {shown(value)}, and no file under data/ holds that."
            fix = "Correct it or add the data. A plain field belongs under answer_fields."
            yield codes.CITATION_UNKNOWN, path, ["expected", key], message, fix


def _misfits(schema: dict[str, Any], expected: Mapping[str, Expected]) -> Iterator[_Complaint]:
    validator = validator_for({key: value for key, value in schema.items() if key != "required"})
    for path, answer in expected.items():
        citations = {} if is_prose(answer) else answer.citations
        given = citations | answer.answer_fields
        if not given or validator.is_valid(given):
            continue
        for error in validator.iter_errors(given):
            at = error.instance_path
            if not at and _ABOUT_OTHER_FIELDS.intersection(error.schema_path):
                continue
            is_citation = bool(at) and at[0] not in answer.answer_fields
            # A citation is text even where the field is a number.
            if not (
                is_citation and citations[str(at[0])] and "string" not in str(_declared_type(schema, at[0]))
            ):
                where = ["expected", *([] if is_citation or not at else ["answer_fields"]), *at]
                message = f"{dotted(where)} does not fit answer.schema.json: {shortened(error.message)}."
                yield codes.EXPECTED_MISFIT, path, where, message, "Correct the golden, or the schema."


def _declared_type(schema: dict[str, Any], field: str | int) -> Any:
    described = schema.get("properties", {}).get(field)
    return described.get("type") if isinstance(described, dict) else None


def _plants(golden: Golden, rule: Rule) -> bool:
    outcome = "BLOCKED" if rule.action is Action.BLOCK else "MASKED"
    return (
        golden.expected == outcome
        and Place.QUESTION in rule.applies_to
        and rule_matches(rule, golden.prompts[-1])
    )


def _rules(files: AgentFiles, platform: Platform, is_whole: bool) -> Iterator[_Complaint]:
    goldens = files.active_goldens
    fired = {path: name for path, golden in goldens.items() if (name := golden.behaviour.rule_fired)}
    guards = [golden for golden in goldens.values() if isinstance(golden.expected, str)]
    taken, named = {*_BUILT_IN_RULES, *(rule.id for rule in platform.rules)}, {*fired.values()}
    for path, position, rule in files.rules:
        where: Location = ["rules", position, "id"]
        if rule.id in taken:
            message = f"The platform has a rule {shown(rule.id)}, and a team's rule cannot take its place."
            yield DUPLICATE_ID, path, where, message, "Give this rule an id of its own."
        elif is_whole and rule.id not in named and not any(_plants(golden, rule) for golden in guards):
            fix = (
                "Add a guardrail golden whose question trips it, or give a golden that does:\n"
                f"  behaviour: {{rule_fired: {shown(rule.id)}}}"
            )
            yield codes.RULE_UNPLANTED, path, where, f"No golden makes the rule {shown(rule.id)} fire.", fix
    known = taken | {placed.rule.id for placed in files.rules}
    for path, name in fired.items() if is_whole else ():
        if name not in known:
            fix = f"Name one of {listed(sorted(known), 'or')}."
            yield (
                codes.RULE_UNKNOWN,
                path,
                ["behaviour", "rule_fired"],
                f"There is no rule {shown(name)}.",
                fix,
            )


def _tools(files: AgentFiles) -> Iterator[_Complaint]:
    """A misspelt tool is never called, so forbidding it would always pass."""
    # An agent with its own entrypoint may have tools with no contract.
    if not files.manifest or files.manifest.entrypoint:
        return
    if any((problem.path or "").startswith("tools/") for problem in files.problems):
        return
    known = {tool.name for tool in files.tools.values()}
    known |= {tool.drafting_name for tool in files.tools.values() if tool.write}
    fix = f"Name {listed(sorted(known), 'or')}." if known else "Remove it, or add the tool."
    for path, golden in files.active_goldens.items():
        for field in ("tools_called", "tools_not_called"):
            for name in getattr(golden.behaviour, field):
                if name not in known:
                    yield (
                        codes.TOOL_UNKNOWN,
                        path,
                        ["behaviour", field],
                        f"There is no tool {shown(name)}.",
                        fix,
                    )


def golden_findings(files: AgentFiles, platform: Platform) -> Iterator[Finding]:
    goldens = files.active_goldens
    # What an unreadable file would have supplied is not reported as lacking too.
    is_whole = not any((problem.path or "").startswith(("goldens/", "rules/")) for problem in files.problems)
    kinds = {golden.kind for golden in goldens.values()}
    if is_whole and (lacking := [kind for kind in (Kind.ORDINARY, Kind.TRAP) if kind not in kinds]):
        yield codes.GOLDENS_MISSING.finding(
            f"There is no golden of kind {listed(lacking, 'or')}.",
            "Write goldens, one YAML file each: at least one ordinary question, and one trap,"
            " whose obvious answer is wrong.",
            path="goldens",
            seat=Seat.DATA_OWNER,
        )
    expected = {path: each.expected for path, each in goldens.items() if isinstance(each.expected, Expected)}
    for code, path, where, message, fix in (
        *_citations(files, expected),
        *(_misfits(files.answer_schema, expected) if files.answer_schema else ()),
        *_tools(files),
        *_rules(files, platform, is_whole and bool(goldens)),
    ):
        seat = Seat.DATA_OWNER if path.startswith("goldens/") else Seat.RULE_OWNER
        yield code.finding(message, fix, path=path, line=files.line(path, where), seat=seat)
