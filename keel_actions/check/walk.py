"""The walk along first parents, which keeps the last fully ruled tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from keel_actions.agent.files import MANIFEST
from keel_actions.check.change import Vouch, doubts
from keel_actions.check.codes import HISTORY_SHALLOW
from keel_actions.core.findings import KeelError
from keel_actions.core.tree import Entry, Tree
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import NOTHING, Change, is_ruling_path
from keel_actions.seats.judge import Judgement, judge
from keel_actions.seats.ssh import signers_of

_GONE = "000000"
_NO_CONFIGURED_EXTRAS = ("--no-renames", "--no-ext-diff", "--ignore-submodules=none")


@dataclass
class Walk:
    # The last fully ruled commit. None until the first change.
    anchor: str | None
    steps: list[Judgement] = field(default_factory=list)
    # The commits since the anchor, oldest first.
    unruled: list[str] = field(default_factory=list)


def too_shallow() -> KeelError:
    return HISTORY_SHALLOW.error(
        "This clone is shallow, and lacks commits that the check must read.",
        "In Actions, give actions/checkout `fetch-depth: 0`. Elsewhere, run:\n  git fetch --unshallow",
    )


def is_shallow(repository: Repository) -> bool:
    return repository.text("rev-parse", "--is-shallow-repository") == "true"


def _edits(
    repository: Repository, commits: Sequence[str], start: str | None
) -> list[dict[str, Entry | None]]:
    """What each commit does to the one before it, from two runs of git however many there are."""
    pairs = (
        f"{commit} {parent}".strip() for commit, parent in zip(commits, [start or "", *commits], strict=False)
    )
    listing = repository.run(
        *("diff-tree", "--stdin", "-r", "-z", "--root", "--always", *_NO_CONFIGURED_EXTRAS),
        stdin="".join(f"{pair}\n" for pair in pairs).encode(),
    )
    records = iter(listing.stdout.decode(errors="surrogateescape").split("\0")[:-1])
    raw: list[dict[str, list[str]]] = []
    for record in records:
        if record.startswith(":"):
            raw[-1][next(records)] = record.split()[1:4:2]
        else:
            raw.append({})
    oids = list({oid for edit in raw for mode, oid in edit.values() if mode != _GONE})
    sized = repository.run(
        "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin="\n".join(oids).encode()
    )
    sizes = {
        oid: int(size) if size.isdigit() else 0
        for oid, size in zip(oids, sized.stdout.splitlines(), strict=True)
    }
    return [
        {path: None if mode == _GONE else Entry(mode, oid, sizes[oid]) for path, (mode, oid) in edit.items()}
        for edit in raw
    ]


def _apply(entries: dict[str, Entry], edit: dict[str, Entry | None]) -> None:
    for path, entry in edit.items():
        if entry:
            entries[path] = entry
        else:
            entries.pop(path, None)


class _KnownSigners:
    """An unruled stretch shows the same rulings at each of its commits."""

    def __init__(self) -> None:
        self.known: dict[tuple[bytes, bytes], str | None] = {}

    def __call__(self, signed: Sequence[tuple[bytes, bytes]], namespace: str) -> list[str | None]:
        new = [pair for pair in signed if pair not in self.known]
        self.known.update(zip(new, signers_of(new, namespace), strict=True))
        return [self.known[pair] for pair in signed]


def first_parents(repository: Repository, start: str | None, head: str) -> list[str] | None:
    """The commits after `start`, oldest first. None if `start` is not an ancestor of `head`."""
    span = [head, f"^{start}"] if start else [head]
    commits = repository.text("rev-list", "--first-parent", "--reverse", *span, "--").split()
    # The start may have come in through a merge's second parent, as after a `git pull`.
    if start and repository.is_ancestor(start, head):
        return commits
    if is_shallow(repository):
        raise too_shallow()
    return None if start else commits


def walk(
    repository: Repository,
    start: str | None,
    commits: Sequence[str],
    platform: Platform,
    vouch: Vouch | None = None,
) -> Walk:
    """Each commit is judged as its net difference from the last ruled tree, with that tree's keys."""
    result = Walk(start)
    if not commits:
        return result
    origin = repository.tree(start or commits[0])
    ruled = dict(origin.entries) if start else {}
    current = dict(ruled)
    pending: dict[str, Entry | None] = {}
    pending_rulings: set[str] = set()
    signers = _KnownSigners()
    for commit, edit in zip(commits, _edits(repository, commits, start), strict=True):
        _apply(current, edit)
        for path, entry in edit.items():
            pending[path] = entry
            if ruled.get(path) == entry:
                del pending[path]
        pending_rulings = {
            path for path in (*pending_rulings, *filter(is_ruling_path, edit)) if path in pending
        }
        result.unruled.append(commit)
        # With no ruling added, only a manifest's layout can have changed and still be ruled.
        if not (pending_rulings or pending.keys() <= {*MANIFEST}):
            continue
        base = Tree(ruled, origin.fetch) if result.anchor else NOTHING
        change = Change(base, Tree(current, origin.fetch), paths=sorted(pending))
        judgement = judge(change, platform, signers)
        if judgement.is_ruled and not doubts(judgement, vouch):
            result = Walk(commit, result.steps)
            result.steps.append(judgement)
            _apply(ruled, pending)
            pending.clear()
    return result
