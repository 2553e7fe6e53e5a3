"""Files that nothing else in the check reads, and that are read when a change touches them."""

from collections.abc import Callable, Iterator

from keel_actions.agent.files import SCRIPTS
from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.parsing import MAX_BYTES, parse_yaml
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import Change
from keel_actions.seats.loosening.workflows import WORKFLOW, mention_of


def _script(path: str, data: bytes) -> None:
    from keel_actions.agent.script import Script

    load_yaml(Script, path, data)


def touched_findings(change: Change, platform: Platform) -> Iterator[Finding]:
    def caller(path: str, data: bytes) -> None:
        if mention_of(platform.repository).search(data.decode(errors="replace")):
            parse_yaml(path, data)

    tree = change.after.tree
    for path in change.paths:
        read: Callable[[str, bytes], None] | None = (
            _script if path in SCRIPTS else caller if WORKFLOW.fullmatch(path) else None
        )
        if read and path in tree.entries and tree.entries[path].size <= MAX_BYTES:
            try:
                read(path, tree.read(path) or b"")
            except KeelError as error:
                yield from error.findings
