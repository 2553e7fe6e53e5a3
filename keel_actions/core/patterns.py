"""Users' regular expressions. RE2 runs in linear time, so no pattern can stall a check or an agent."""

from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator

from keel_actions.core.model import Text


@cache
def compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"not an RE2 pattern ({cause}); RE2 has no lookaround or backreferences") from error


def _compiles(pattern: str) -> str:
    compiled(pattern)
    return pattern


Pattern = Annotated[Text, AfterValidator(_compiles)]
