"""Makes an agent's words fit for a result, which is stored for good and shown to anyone."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.golden import Golden, Kind
from keel_actions.core.text import printable, shortened, shown
from keel_actions.evals.grade import Mismatch, Said
from keel_actions.evals.matching import folded
from keel_actions.evals.row import Difference
from keel_actions.harness.rules import Rulebook

WITHHELD = "(withheld: it may hold text that a guardrail golden expects masked)"
# An address, or a number that may be typed in groups.
_IDENTIFIER = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:\w[\w-]{0,40})?\d[\w-]*(?:[ .]\d+)*")
_SHORTEST_IDENTIFIER = 6


def _identifiers(goldens: Iterable[Golden]) -> set[str]:
    found = (name for golden in goldens for prompt in golden.prompts for name in _IDENTIFIER.findall(prompt))
    return {name for name in found if len(name) >= _SHORTEST_IDENTIFIER}


class Redactor:
    """`missed` has the ids of the goldens that missed a try."""

    def __init__(self, files: AgentFiles, secrets: Sequence[str], missed: Collection[str] = ()) -> None:
        masked = [golden for golden in files.active_goldens.values() if golden.expected == "MASKED"]
        # Once masking is seen to fail, nobody can say which words of any answer are the private ones.
        self.masking_failed = any(golden.id in missed for golden in masked)
        rules = [placed.rule for placed in files.rules]
        self.rulebook = Rulebook(rules, secrets=[*secrets, *_identifiers(masked)])

    def concealed(self, value: Any) -> Any:
        return self.rulebook.conceal(value)

    def error(self, cause: str, kind: Kind, *, from_agent: bool) -> str:
        if from_agent and (kind.guards or self.masking_failed):
            return f"the agent gave an error {WITHHELD}"
        return shortened(printable(self.concealed(cause)), 400)

    def difference(self, mismatch: Mismatch, kind: Kind) -> Difference:
        *_, name = location = mismatch.location
        field = name if location[1:2] == ("answer_fields",) else ".".join(location[1:]) or "status"
        got = self._quoted(name, mismatch.got, kind) if isinstance(mismatch.got, Said) else mismatch.got
        sides = [mismatch.expected, got]
        if folded(mismatch.expected) == folded(got):
            # They look alike, so spell out the no-break space or whatever else sets them apart.
            sides = [side.encode("ascii", "backslashreplace").decode() for side in sides]
        return Difference(field, *sides)

    def _quoted(self, name: str, said: Said, kind: Kind) -> str:
        if isinstance(said.value, bool | None):
            return shown(said.value)
        if kind.guards or self.masking_failed:
            return WITHHELD
        # With its name, since that may be all that marks it as a password.
        (value,) = self.concealed({name: said.value}).values()
        return printable(shown(value, 300))
