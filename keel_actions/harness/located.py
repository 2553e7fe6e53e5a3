"""An exception in one line, with the last place in the team's code that it passed."""

import traceback
from pathlib import Path


def located(error: BaseException, team: Path) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [f"{Path(f).relative_to(team)}:{line}: " for f, line in places if Path(f).is_relative_to(team)]
    cause = error.msg if isinstance(error, SyntaxError) else error
    return f"{own[-1] if own else ''}{type(error).__name__}: {cause}"
