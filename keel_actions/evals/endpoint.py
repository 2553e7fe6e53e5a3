"""How to talk to someone's HTTP agent: its address and headers, and the shapes of request and reply."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import ValidationError
from pydantic_core import from_json

from keel_actions.agent.reply import Reply
from keel_actions.core.codes import USAGE
from keel_actions.core.documents import dotted
from keel_actions.core.text import listed
from keel_actions.evals.ask import UnreadableReplyError

CONTRACT_REQUEST = '{"prompt": "{{prompt}}"}'
WHOLE_BODY = "."

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)", re.ASCII | re.DOTALL)
_HEADER_VALUE = re.compile(r"[\t -~]+")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_BESIDE_THE_ANSWER = ("status", "tool_calls", "usage", "rules_fired")
# Shorter values, such as the 2 of a version header, would blot out every answer.
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    request: str
    answer_path: str | None

    @property
    def address(self) -> str:
        """Without the user and the query, where keys are put."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def body(self, prompt: str, session: str) -> bytes:
        values = {"prompt": prompt, "session": session}
        return _PLACEHOLDER.sub(lambda match: json.dumps(values[match[1]])[1:-1], self.request).encode()

    def reply(self, body: bytes) -> Reply:
        try:
            value = from_json(body)
        except ValueError:
            if self.answer_path == WHOLE_BODY:
                return Reply(answer=body.decode(errors="replace"))
            raise UnreadableReplyError(
                "the reply is not JSON; if it is the answer, give --answer-path ."
            ) from None
        if self.answer_path == WHOLE_BODY:
            return Reply(answer=value)
        return _by_contract(value) if self.answer_path is None else _by_path(value, self.answer_path)


def _keys(value: Any) -> str:
    names = (
        [name for name in value if name.isidentifier() and len(name) < 24] if isinstance(value, dict) else []
    )
    return f" (it has {listed(names)})" if names else ""


def _by_contract(value: Any) -> Reply:
    hint = "if the agent has its own reply format, give --answer-path"
    if not isinstance(value, dict) or not (
        "answer" in value or value.get("status", "answered") != "answered"
    ):
        raise UnreadableReplyError(f"the reply has no answer{_keys(value)}; {hint}")
    try:
        return Reply.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UnreadableReplyError(
            f"the reply's {dotted(problem['loc'])}: {problem['msg']}; {hint}"
        ) from None


def _by_path(value: Any, path: str) -> Reply:
    """Another format may use the contract's other names for other things, so each counts only if it fits."""
    parts = {}
    for name in _BESIDE_THE_ANSWER:
        if isinstance(value, dict) and name in value:
            with suppress(ValidationError):
                parts[name] = getattr(Reply.model_validate({name: value[name]}), name)
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            if parts.get("status", "answered") != "answered":
                return Reply(**parts)
            raise UnreadableReplyError(
                f"--answer-path {path} finds no {step} in the reply{_keys(value)}"
            ) from None
    return Reply(answer=value, **parts)


def _checked_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise USAGE.error("--url is not an HTTP address.", "Write it like http://localhost:8080/invocations")


def _checked_request(template: str) -> str:
    example = f"Write JSON with {{{{prompt}}}} inside a string, like {CONTRACT_REQUEST}"
    names = set(_PLACEHOLDER.findall(template))
    if unknown := names - {"prompt", "session"}:
        raise USAGE.error(f"--request can fill prompt and session, not {listed(sorted(unknown))}.", example)
    if "prompt" not in names:
        raise USAGE.error("--request has no {{prompt}}, so every golden would send the same.", example)
    try:
        json.loads(template)
    except (ValueError, RecursionError) as error:
        raise USAGE.error(f"--request is not valid JSON: {error}.", example) from None
    return template


def _header(line: str, environ: Mapping[str, str]) -> tuple[str, str, list[str]]:
    """Its name, its value, and the parts of the value that may be secret. No message quotes the value."""
    parts = _HEADER.fullmatch(line)
    if not parts:
        raise USAGE.error("A header has no name before a colon.", "Write it as 'Name: value'.")
    name, variables = parts[1], _VARIABLE.findall(parts[2])
    if unset := [variable for variable in variables if not environ.get(variable, "").strip()]:
        raise USAGE.error(f"The header {name} uses {listed(unset)}, which is unset or empty.", "Export it.")
    value = _VARIABLE.sub(lambda match: environ[match[1]].strip(), parts[2]).strip()
    if not _HEADER_VALUE.fullmatch(value):
        raise USAGE.error(f"The header {name} is empty, or is not one line of ASCII.", "Correct its value.")
    credentials = [value.split()[-1], *re.findall(r"=([^;,\s]+)", value)]
    return name.lower(), value, [value, *credentials, *(environ[each].strip() for each in variables)]


def endpoint_for(
    url: str, headers: Iterable[str], request: str, answer_path: str | None, environ: Mapping[str, str]
) -> Endpoint:
    parts = urlsplit(_checked_url(url))
    secrets = [unquote(parts.password or parts.username or ""), *(each for _, each in parse_qsl(parts.query))]
    sent = {}
    for line in headers:
        name, value, hidden = _header(line, environ)
        sent[name] = value
        secrets += hidden
    kept = tuple(dict.fromkeys(each for each in secrets if len(each) >= _SHORTEST_SECRET))
    return Endpoint(url, sent, kept, _checked_request(request), answer_path)
