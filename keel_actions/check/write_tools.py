"""Write tools: each contract held against its code and the manifest. The code is parsed, never run."""

import ast
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.manifest import Reach
from keel_actions.agent.tools import EXECUTOR_PACKAGES, ToolContract, ToolEffect, WriteTerms
from keel_actions.check.codes import WRITE_TOOL_INVALID
from keel_actions.core.findings import Finding
from keel_actions.core.parsing import MAX_BYTES, Location, too_large
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed, shown
from keel_actions.core.values import texts_in
from keel_actions.harness.write_tools import ARGUMENT

_Complaint = tuple[Location, str, str]

# Bedrock's limit on a tool's name.
_MAX_NAME = 64
_ADD_TERMS = (
    'Add one, as docs/write-tools.md shows:\n  "write": {"seat": "security", "target": "ARGUMENT",'
    ' "postcondition": {"FIELD": "${ARGUMENT}"}}'
)
_FUNCTIONS = {"read": "def read(target)", "write": "def write(state, **arguments)"}


def _type_of(schema: dict[str, Any], field: str) -> Any:
    described = schema.get("properties", {}).get(field)
    return described.get("type", "string") if isinstance(described, dict) else "string"


def _terms(tool: ToolContract, terms: WriteTerms) -> Iterator[_Complaint]:
    required, state = tool.input_schema.get("required", []), tool.output_schema
    among = f"Use {listed(required, 'or') or 'one'}, or add it to `required` in input_schema."
    if terms.target not in required:
        yield ["write", "target"], f"The target {shown(terms.target)} is not a required argument.", among
    elif _type_of(tool.input_schema, terms.target) != "string":
        yield ["write", "target"], f"The target {shown(terms.target)} is not text.", "Make its type string."
    if "version" not in state.get("required", []):
        message = "output_schema describes the target's state, and does not require a version."
        yield ["output_schema"], message, "Require a field `version`, which every change of the target moves."
    for field, value in terms.postcondition.items():
        where: Location = ["write", "postcondition", field]
        if field not in state.get("properties", {}):
            yield where, f"The state has no field {shown(field)}.", "Describe it in output_schema."
        for text in texts_in(value):
            if "${" in text and not ((named := ARGUMENT.fullmatch(text)) and named[1] in required):
                yield where, f"{shown(text)} is not one required argument, as ${{NAME}}.", among


def _contract(tool: ToolContract, files: AgentFiles) -> Iterator[_Complaint]:
    if tool.effect is ToolEffect.READ:
        if tool.write:
            yield ["write"], "A read tool has a write section.", "Remove it, or set effect to write."
        return
    if tool.write is None:
        yield ["effect"], f"The write tool {tool.name} has no write section.", _ADD_TERMS
        return
    yield from _terms(tool, tool.write)
    offered = tool.drafting_name
    if len(offered) > _MAX_NAME or any(other.name == offered for other in files.tools.values()):
        message = f"The model is offered this as {offered}, which is taken or over {_MAX_NAME} characters."
        yield ["name"], message, "Rename the tool."
    if tool.code_path not in files.tree.entries:
        fix = f"Write it, with {listed(_FUNCTIONS.values())}."
        yield ["name"], f"There is no {tool.code_path}.", fix
    if files.manifest and Reach() in (files.manifest.access.read, files.manifest.access.write):
        fix = "In the manifest, name its targets under both access.read and access.write."
        yield ["effect"], f"{tool.name} could not both read and change its target.", fix


def _imports(program: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(program):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.lineno, "." * node.level + (node.module or "")


def _takes(function: ast.FunctionDef, arguments: set[str], required: set[str]) -> bool:
    """One value by position, and then any call that the contract allows, by name."""
    signature = function.args
    first, *rest = [each.arg for each in (*signature.posonlyargs, *signature.args)] or [""]
    by_name = dict(zip((each.arg for each in signature.kwonlyargs), signature.kw_defaults, strict=True))
    needed = {*rest[: max(0, len(rest) - len(signature.defaults))], *(n for n in by_name if not by_name[n])}
    clashes = first in arguments and not signature.posonlyargs
    takes_all = signature.kwarg is not None or arguments <= {*rest, *by_name}
    return bool(first) and len(signature.posonlyargs) < 2 and not clashes and takes_all and needed <= required


def _code(tool: ToolContract, source: bytes) -> Iterator[tuple[int | None, str, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            program = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", type(error).__name__)
        yield getattr(error, "lineno", None), f"This is not Python: {cause}.", "Correct it, saved as UTF-8."
        return
    for line, module in _imports(program):
        if module.partition(".")[0] not in {*sys.stdlib_module_names, *EXECUTOR_PACKAGES}:
            fix = "Use the standard library, boto3 and urllib3, and keep the tool's own code in this file."
            yield line, f"The executor cannot import {module}, which is not the tool owner's to rule on.", fix
    functions = {node.name: node for node in program.body if isinstance(node, ast.FunctionDef)}
    required = {*tool.input_schema.get("required", [])}
    arguments = required | {*tool.input_schema.get("properties", {})}
    for name, given in (("read", set()), ("write", arguments)):
        if name not in functions:
            yield None, f"There is no plain function {name}.", f"Add it: {_FUNCTIONS[name]}"
        elif not _takes(functions[name], given, required & given):
            what = f"the state, and then {listed(sorted(given))} by name" if given else "the target alone"
            fix = "Match its parameters to the contract; an optional argument needs a default."
            yield functions[name].lineno, f"{name} is called with {what}, and cannot take that.", fix


def write_tool_findings(files: AgentFiles) -> Iterator[Finding]:
    for path, tool in files.tools.items():
        problems: list[tuple[str, int | None, str, str]] = [
            (path, files.line(path, where), message, fix) for where, message, fix in _contract(tool, files)
        ]
        if tool.write and (entry := files.tree.entries.get(tool.code_path)):
            if entry.size > MAX_BYTES:
                yield from too_large(tool.code_path, entry.size).findings
            else:
                source = files.tree.read(tool.code_path) or b""
                problems += ((tool.code_path, *each) for each in _code(tool, source))
        for file, line, message, fix in problems:
            yield WRITE_TOOL_INVALID.finding(message, fix, path=file, line=line, seat=Seat.TOOL_OWNER)
