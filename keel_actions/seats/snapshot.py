"""One side of a change: a tree's manifest, field by field, and its keys."""

from functools import cached_property
from typing import Any

from pydantic import ValidationError

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.manifest import Manifest
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.parsing import MAX_BYTES, parse_yaml
from keel_actions.seats.keys import SeatKey, read_keys
from keel_actions.seats.roster import Roster

_BLANK = {
    "name": "unnamed",
    "version": "0",
    "model": {"id": "-", "region": "-"},
    "guardrail": {"id": "-", "version": "-"},
    "seats": {},
}


class Snapshot:
    """A manifest with a bad field still says who holds the seats, so that the field can be mended."""

    def __init__(self, files: AgentFiles) -> None:
        self.files = files
        self.tree = files.tree

    @cached_property
    def _typed(self) -> dict[str, Any]:
        path = self.files.manifest_path
        if path not in self.tree.entries or self.tree.entries[path].size > MAX_BYTES:
            return {}
        try:
            typed = parse_yaml(path, self.tree.read(path) or b"", mentions=200)
        except KeelError:
            return {}
        return typed if isinstance(typed, dict) else {}

    @cached_property
    def unreadable(self) -> dict[str, Any]:
        """The fields that are wrong or lacking, as they were typed."""
        if self.files.manifest:
            return {}
        wrong = {field: None for field in _BLANK if field not in self._typed}
        try:
            Manifest.model_validate(_BLANK | self._typed)
        except ValidationError as error:
            fields = {str(problem["loc"][0]) for problem in error.errors()}
            wrong |= {field: self._typed[field] for field in fields}
        return wrong

    @cached_property
    def manifest(self) -> Manifest:
        """With a blank for each unreadable field."""
        if self.files.manifest:
            return self.files.manifest
        readable = {field: value for field, value in self._typed.items() if field not in self.unreadable}
        return Manifest.model_validate(_BLANK | readable)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Each field's meaning as JSON. Defaults are left out, so a newer Keel gives the same digests."""
        fields = self.manifest.model_dump(mode="json", exclude_defaults=True)
        fields["seats"] = {seat: sorted({*logins}) for seat, logins in fields["seats"].items() if logins}
        return {field: value for field, value in (fields | self.unreadable).items() if value is not None}

    @cached_property
    def keys(self) -> tuple[frozenset[SeatKey], list[Finding]]:
        return read_keys(self.tree)

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.manifest.seats, self.keys[0])

    @cached_property
    def seat_findings(self) -> list[Finding]:
        path = self.files.manifest_path
        if "seats" in self.unreadable or self.keys[1]:
            return self.keys[1]
        return [*self.roster.gaps(path, self.files.line(path, ["seats"]))]
