"""A team's own agent, named by `entrypoint: module:function` and run as it is."""

import asyncio
import inspect
import sys
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from keel_actions.harness.sessions import Conversation, StartError

_PAYLOAD = ("payload", "event", "request", "body")
_SESSION = ("session", "session_id", "thread_id", "conversation_id")
_WRAPPERS = ("answer", "result", "response", "output", "text", "message")


class EntrypointAgent:
    """AgentCore gives each session its own process, and agents keep a conversation in a global.

    So the team's modules are loaded afresh for each session. Their dependencies are loaded once.
    """

    def __init__(self, entrypoint: str, folder: Path) -> None:
        self._module, _, self._name = entrypoint.partition(":")
        self._folder = f"{folder}/"
        self._own_modules: set[str] = set()
        self._seen_modules: set[str] = set()
        self._lock = threading.Lock()
        self._unused = [self._load()]
        _arguments(self._unused[0], "", "", None)

    def conversation(self, session: str) -> Conversation:
        with self._lock:
            function = self._unused.pop() if self._unused else self._load()
        # One loop for the session, since an async client stays bound to the loop that first used it.
        loop = asyncio.new_event_loop()

        def ask(question: str, context: Any) -> Any:
            call = _arguments(function, question, session, context)
            returned = function(*call.args, **call.kwargs)
            if inspect.isawaitable(returned) or isinstance(returned, AsyncIterator):
                returned = loop.run_until_complete(_awaited(returned))
            return to_jsonable_python(_answer_in(returned), fallback=str, inf_nan_mode="null")

        weakref.finalize(ask, loop.close)
        return ask

    def _load(self) -> Callable[..., Any]:
        for name in sys.modules.copy().keys() - self._seen_modules:
            self._seen_modules.add(name)
            origin = getattr(sys.modules.get(name), "__dict__", {})
            if str(origin.get("__file__") or next(iter(origin.get("__path__", ())), "")).startswith(
                self._folder
            ):
                self._own_modules.add(name)
        for name in self._own_modules:
            sys.modules.pop(name, None)
        function: Callable[..., Any] | None = getattr(import_module(self._module), self._name, None)
        if not callable(function):
            fix = "Correct entrypoint. For a graph or a chain, write a function that invokes it."
            raise StartError(f"The module {self._module} has no function {self._name}. {fix}")
        return function


def _arguments(
    function: Callable[..., Any], question: str, session: str, context: Any
) -> inspect.BoundArguments:
    """The first parameter takes the question, or the payload. Others are known by their names."""
    signature = inspect.signature(function)
    if not signature.parameters:
        raise StartError("The entrypoint takes no argument. Give it one, for the question.")
    first, *others = signature.parameters.values()
    offered = {"context": context, **dict.fromkeys(_SESSION, session)}
    named = {other.name: offered[other.name] for other in others if other.name in offered}
    try:
        return signature.bind(_first_argument(first, question), **named)
    except TypeError as error:
        raise StartError(
            f"The entrypoint cannot be called: {error}. It is given the question, and by name context or"
            " session_id. Give its other parameters a default."
        ) from error


def _first_argument(parameter: inspect.Parameter, question: str) -> Any:
    kind = get_origin(parameter.annotation) or parameter.annotation
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind.model_construct(prompt=question)
    spelt = getattr(kind, "__name__", str(kind)).lower()
    if spelt.startswith(("dict", "mapping")) or (parameter.name in _PAYLOAD and spelt != "str"):
        return {"prompt": question}
    return question


async def _awaited(returned: Any) -> Any:
    if inspect.isawaitable(returned):
        returned = await returned
    return iter([chunk async for chunk in returned]) if isinstance(returned, AsyncIterator) else returned


def _answer_in(returned: Any) -> Any:
    """The text or object inside what frameworks return."""
    match returned:
        case Iterator():
            chunks = list(returned)
            if all(isinstance(chunk, str) for chunk in chunks):
                return "".join(chunks)
            # Strands' events, and LangGraph's states, end with the whole result.
            return _answer_in(chunks[-1])
        case {"messages": [*_, last]}:
            return _answer_in(last)
        case {"role": "assistant", "content": content}:
            return _text(content)
        case Mapping() if len(returned) == 1 and next(iter(returned)) in _WRAPPERS:
            (inner,) = returned.values()
            return returned if isinstance(inner, bool | int | float) else _answer_in(inner)
    if hasattr(returned, "stop_reason") and hasattr(returned, "message"):
        return getattr(returned, "structured_output", None) or _answer_in(returned.message)
    if getattr(returned, "type", None) == "ai":
        return _text(returned.content)
    return returned


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(block if isinstance(block, str) else block.get("text", "") for block in content)
