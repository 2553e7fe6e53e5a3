"""The scripted model. Like a real one it keeps no state, and knows only what the request shows it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jmespath

from keel_actions.agent.files import SCRIPTS
from keel_actions.agent.reply import giving_up
from keel_actions.agent.script import CAPTURE, PLACEHOLDER, Call, Line, Script
from keel_actions.broker.models.codes import NO_SCRIPT
from keel_actions.core.digests import digest_of
from keel_actions.core.documents import load_yaml
from keel_actions.core.patterns import compiled
from keel_actions.core.text import shown
from keel_actions.harness.converse import Json, estimated_tokens, response_of, text_in, value_of

_FILE = SCRIPTS[0]
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class _CannotAnswer(Exception):
    """Said as the answer, so that a golden fails with the cause in front of its reader."""


def _plain(question: str) -> str:
    return " ".join(question.translate(_QUOTES).split()).rstrip(" ?.!")


def _pattern(wording: str) -> Any:
    parts = CAPTURE.split(wording)
    pieces = (f"(?P<{part}>.+?)" if at % 2 else re.escape(part) for at, part in enumerate(parts))
    return compiled(f"(?i){''.join(pieces)}")


class ScriptedModel:
    def __init__(self, script: bytes | None) -> None:
        if script is None:
            fix = f"Write {_FILE}, or choose a real model with --backend."
            raise NO_SCRIPT.error(f"The scripted model has no {_FILE} to answer from.", fix, path=_FILE)
        self.name = digest_of(script)
        self._lines = load_yaml(Script, _FILE, script).lines
        # Scripts may have a line for each of thousands of goldens, so those are looked up, not tried.
        self._exact: dict[str, int] = {}
        self._patterns: list[tuple[int, Any]] = []
        for at, line in enumerate(self._lines):
            for wording in map(_plain, line.question):
                if CAPTURE.search(wording):
                    self._patterns.append((at, _pattern(wording)))
                else:
                    self._exact.setdefault(wording.lower(), at)

    async def converse(self, request: Json) -> Json:
        try:
            block = self._next(request)
        except _CannotAnswer as cause:
            block = {"text": giving_up(str(cause))}
        stop_reason = "tool_use" if "toolUse" in block else "end_turn"
        return response_of([block], stop_reason, estimated_tokens(request), estimated_tokens(block))

    def _line_for(self, question: str) -> tuple[Line | None, dict[str, str]]:
        question = _plain(question)
        exact = self._exact.get(question.lower(), len(self._lines))
        for at, pattern in self._patterns:
            if at < exact and (match := pattern.fullmatch(question)):
                return self._lines[at], match.groupdict()
        return self._lines[exact] if exact < len(self._lines) else None, {}

    def _next(self, request: Json) -> Json:
        messages = request.get("messages", [])
        facts: Json = {}
        line: Line | None = None
        calls: Iterator[Call] = iter(())
        call, failure = None, None
        for name, result in _events(messages):
            if result is None:
                line, captured = self._line_for(name)
                facts |= captured
                calls, failure = iter(line.calls if line else ()), None
            else:
                facts[name] = value_of(result)
                failure = facts[name] if result.get("status") == "error" else None
            call = next((each for each in calls if _holds(each.condition, facts)), None)
        if line is None:
            raise _CannotAnswer(
                f"has no line for this question. Add one to {_FILE}, or ask a real model with --backend."
            )
        if failure is not None:
            raise _CannotAnswer(f"got an error from its tool: {_text(failure)}")
        if call is None:
            return {"text": _text(_answer(line, facts))}
        tool, given = call.tool
        if "toolConfig" not in request:
            raise _CannotAnswer(f"needs {tool} for this, and was given no tools.")
        use = {"toolUseId": f"tooluse_{len(messages)}", "name": tool, "input": _filled(given, facts)}
        return {"toolUse": use}


def _events(messages: Sequence[Json]) -> Iterator[tuple[str, Json | None]]:
    """Each question, and each tool's name with its result, in order."""
    names: dict[str, str] = {}
    for message in messages:
        content = message["content"]
        names |= {b["toolUse"]["toolUseId"]: b["toolUse"]["name"] for b in content if "toolUse" in b}
        results = [block["toolResult"] for block in content if "toolResult" in block]
        yield from ((names.get(result["toolUseId"], ""), result) for result in results)
        if message["role"] == "user" and not results:
            # A question that failed stays in some frameworks' history, and is merged with the next.
            yield text_in([block for block in content if "text" in block][-1:]), None


def _answer(line: Line, facts: Json) -> Any:
    if not line.answers:
        return _filled(line.answer, facts)
    for choice in line.answers:
        if _holds(choice.condition, facts):
            return _filled(choice.answer, facts)
    raise _CannotAnswer(
        f"found no `if` in {_FILE} that holds for this question. It knew: {shown(facts, 1000)}"
    )


def _holds(condition: str | None, facts: Json) -> bool:
    return condition is None or bool(_search(f"!!({condition})", facts))


def _search(expression: str, facts: Json) -> Any:
    try:
        return jmespath.search(expression, facts)
    except (jmespath.exceptions.JMESPathError, TypeError) as error:
        raise _CannotAnswer(
            f"could not work out `{expression}`: {error}. It knew: {shown(facts, 1000)}"
        ) from error


def _filled(template: Any, facts: Json) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, facts) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, facts) for item in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return _search(whole[1], facts)
    return PLACEHOLDER.sub(lambda match: _text(_search(match[1], facts)), template)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
