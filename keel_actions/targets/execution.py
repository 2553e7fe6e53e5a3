"""What is asked of an executor, and what it answers. harness/executor.py is the other end."""

from typing import Any

from pydantic import ValidationError

from keel_actions.core.findings import KeelError
from keel_actions.core.model import Model
from keel_actions.targets.codes import EXECUTOR_SILENT


class Call(Model):
    bundle: str
    action: str
    target: str
    # With none, the state is only read, and the executor gets no write access.
    arguments: dict[str, Any] | None = None
    # Of the state that was permitted. The executor reads once more, and writes only if it finds this.
    digest: str | None = None


class Result(Model):
    """None of its text is masked yet."""

    # Whether the tool's write function was called.
    began: bool
    state: Any = None
    error: str | None = None


def silent(cause: str) -> KeelError:
    return EXECUTOR_SILENT.error(
        f"The executor gave no result: {cause}.", "Look for a hang or a crash in the tool's code."
    )


def result_in(data: bytes) -> Result:
    try:
        return Result.model_validate_json(data)
    except ValidationError as error:
        raise silent("it ended early, or the state is larger than 1 MiB") from error
