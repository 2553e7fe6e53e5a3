"""Sends every Bedrock model call of this process through the turn that it belongs to.

The hook is in botocore, under whichever framework the agent uses.
"""

import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from botocore import handlers
from botocore.client import BaseClient
from botocore.exceptions import BotoCoreError, ClientError

from keel_actions.harness.converse import SESSION_HEADER, Json, is_transient, stream_events
from keel_actions.harness.drafting import Drafting
from keel_actions.harness.governor import Blocked, Turn
from keel_actions.harness.invoke_model import Events, Unsupported, invoke_model
from keel_actions.harness.relay import RelayedTurn

AnyTurn = Turn | RelayedTurn

_current: contextvars.ContextVar[AnyTurn | None] = contextvars.ContextVar("turn", default=None)
_open: dict[AnyTurn, Drafting] = {}


@contextmanager
def answering(turn: AnyTurn, drafting: Drafting) -> Iterator[None]:
    token = _current.set(turn)
    _open[turn] = drafting
    try:
        yield
    finally:
        del _open[turn]
        _current.reset(token)


def _turn() -> AnyTurn:
    turn, candidates = _current.get(), list(_open)
    if turn in candidates:
        return turn
    # A long-lived worker thread has no question of its own.
    if len(candidates) == 1:
        return candidates[0]
    raise Unsupported("The model was called outside any one question. Call it from the entrypoint function.")


def _converse(send: Callable[[Json], Json], request: Json) -> Json:
    turn = _turn()
    return _open[turn].converse(partial(_call_model, turn, send), request)


def _call_model(turn: AnyTurn, send: Callable[[Json], Json], request: Json) -> Json:
    try:
        return turn.after(send(turn.before(request)))
    except Blocked as blocked:
        return blocked.response
    except (BotoCoreError, ClientError) as error:
        turn.failed(str(error), retryable=is_transient(error))
        raise


def _governed(call: Callable[..., Json]) -> Callable[..., Json]:
    @wraps(call)
    def governed(client: BaseClient, operation: str, parameters: Json) -> Json:
        if client.meta.service_model.service_name != "bedrock-runtime":
            return call(client, operation, parameters)
        converse = partial(_converse, partial(call, client, "Converse"))
        match operation:
            case "Converse":
                return converse(parameters)
            case "ConverseStream":
                return {"stream": Events(stream_events(converse(parameters))), "ResponseMetadata": {}}
            case "InvokeModel" | "InvokeModelWithResponseStream":
                return invoke_model(converse, parameters, streamed=operation != "InvokeModel")
        raise Unsupported(f"Keel cannot apply its rules to Bedrock's {operation}. Call Converse.")

    return governed


def _name_session(request: Any, **_: Any) -> None:
    request.headers[SESSION_HEADER] = _turn().session


def _carry_turn_into_threads() -> None:
    submit, start = ThreadPoolExecutor.submit, threading.Thread.start

    def submit_in_context(pool: ThreadPoolExecutor, work: Any, /, *arguments: Any, **named: Any) -> Any:
        return submit(pool, contextvars.copy_context().run, partial(work, *arguments, **named))

    def start_in_context(thread: threading.Thread) -> None:
        thread.run = partial(contextvars.copy_context().run, thread.run)  # type: ignore[method-assign]
        start(thread)

    ThreadPoolExecutor.submit = submit_in_context  # type: ignore[method-assign, assignment]
    threading.Thread.start = start_in_context  # type: ignore[method-assign, assignment]


def install(*, brokered: bool) -> None:
    """Call once, before any boto3 session is made."""
    BaseClient._make_api_call = _governed(BaseClient._make_api_call)  # type: ignore[attr-defined]
    _carry_turn_into_threads()
    if brokered:
        handlers.BUILTIN_HANDLERS.append(("before-sign.bedrock-runtime", _name_session))
