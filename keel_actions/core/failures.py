"""Any exception as findings, so that no failure ends in a traceback or passes for a verdict."""

import errno
from collections.abc import Sequence

from keel_actions.core.codes import INTERNAL, INTERRUPTED, PROGRAM_MISSING, SYSTEM
from keel_actions.core.findings import Finding, KeelError


def explain(error: BaseException) -> Sequence[Finding]:
    match error:
        case KeelError():
            return error.findings
        case BaseExceptionGroup():
            return list(dict.fromkeys(finding for each in error.exceptions for finding in explain(each)))
        case KeyboardInterrupt():
            return [INTERRUPTED.finding("Interrupted.", "Run the command again; it takes up where it was.")]
        case OSError():
            where = f": {error.filename}" if error.filename else ""
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            fix = "Free some disk space" if full else "Check the path and its permissions"
            return [
                SYSTEM.finding(f"{error.strerror or error}{where}.", f"{fix}, and run the command again.")
            ]
        case ModuleNotFoundError():
            fix = "Install Keel with all its dependencies; model providers need the `models` extra."
            return [PROGRAM_MISSING.finding(f"The Python package {error.name} is not installed.", fix)]
    fix = "Run again with --verbose, and send the traceback to the platform's maintainers."
    return [INTERNAL.finding(f"{type(error).__name__}: {error}", fix)]
