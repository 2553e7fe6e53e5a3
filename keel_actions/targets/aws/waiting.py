"""Waiting for AWS, where it has no waiter."""

import time
from collections.abc import Iterator

from keel_actions.targets.aws.codes import AWS_FAILED
from keel_actions.targets.aws.errors import RUN_AGAIN

_FIRST_PAUSE, _LONGEST_PAUSE, _PATIENCE = 0.02, 5.0, 900


def attempts(awaited: str) -> Iterator[None]:
    """Turns of a loop, ever further apart. It never just ends: the loop leaves, or this raises."""
    waited, pause = 0.0, _FIRST_PAUSE
    while waited < _PATIENCE:
        yield
        time.sleep(pause)
        waited, pause = waited + pause, min(pause * 2, _LONGEST_PAUSE)
    raise AWS_FAILED.error(f"Gave up waiting for {awaited} after {_PATIENCE // 60} minutes.", RUN_AGAIN)
