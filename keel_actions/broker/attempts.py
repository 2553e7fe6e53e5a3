"""What an agent tried and was refused, kept in Keel's process and so out of the agent's reach."""

from collections import Counter
from collections.abc import Callable

from keel_actions.core.findings import Code, Finding
from keel_actions.core.text import printable, shortened

# For each code, so that a flood of one kind cannot crowd out another.
MAX_OF_A_KIND = 20


class Attempts:
    def __init__(self, mask: Callable[[str], str] = str) -> None:
        self._mask = mask
        self._findings: dict[Finding, None] = {}
        self._counts: Counter[str] = Counter()

    def record(self, code: Code, message: str, fix: str) -> None:
        """The message may quote the agent, and so may hold a secret."""
        if self._counts[code.name] < MAX_OF_A_KIND:
            finding = code.finding(shortened(printable(self._mask(message)), 400), fix)
            self._counts[code.name] += finding not in self._findings
            self._findings[finding] = None

    def findings(self) -> list[Finding]:
        return list(self._findings)
