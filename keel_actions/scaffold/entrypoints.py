"""Finds the function that an existing agent is asked through, without running any of its code."""

import ast
import warnings
from collections.abc import Iterator

from keel_actions.core.tree import Tree

_USUAL_NAMES = {
    "answer",
    "ask",
    "chat",
    "handle",
    "handler",
    "invoke",
    "lambda_handler",
    "respond",
    "run_agent",
}


def likely_entrypoints(tree: Tree) -> list[str]:
    """Those marked with AgentCore's @app.entrypoint, or else those with a usual name."""
    modules = {
        path: path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").split("/")
        for path in tree.entries
        if path.endswith(".py")
    }
    importable = [
        path
        for path, parts in modules.items()
        if all(part.isidentifier() and part != "tests" and not part.startswith("test_") for part in parts)
    ]
    marked, named = [], []
    for path, source in tree.read_all(importable).items():
        for function in _functions(source):
            entrypoint = f"{'.'.join(modules[path])}:{function.name}"
            if any(getattr(each, "attr", None) == "entrypoint" for each in function.decorator_list):
                marked.append(entrypoint)
            elif function.name in _USUAL_NAMES and function.args.args:
                named.append(entrypoint)
    return marked or named


def _functions(source: bytes) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return
    yield from (node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
