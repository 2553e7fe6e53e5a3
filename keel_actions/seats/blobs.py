"""Contents fetched in few calls and kept, since each call to git costs a process."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from keel_actions.core.parsing import MAX_BYTES
from keel_actions.core.tree import Tree

# GitHub's own limit.
MAX_FILE_BYTES = 100 << 20
_BATCH_BYTES = 64 << 20


def batches(tree: Tree, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The contents, with only so much in memory at once. A file past the limit is left out."""
    batch: list[str] = []
    size = 0
    for path in paths:
        if tree.entries[path].size > MAX_FILE_BYTES:
            continue
        batch.append(path)
        size += tree.entries[path].size
        if size > _BATCH_BYTES:
            yield from tree.read_all(batch).items()
            batch, size = [], 0
    yield from tree.read_all(batch).items()


class _Kept:
    def __init__(self, fetch: Callable[[Sequence[str]], Sequence[bytes]]) -> None:
        self.fetch = fetch
        self.blobs: dict[str, bytes] = {}

    def __call__(self, oids: Sequence[str]) -> list[bytes]:
        lacking = list({oid for oid in oids if oid not in self.blobs})
        fetched = dict(zip(lacking, self.fetch(lacking), strict=True))
        return [fetched[oid] if oid in fetched else self.blobs[oid] for oid in oids]


def preloaded(tree: Tree, paths: Iterable[str]) -> Tree:
    """The same tree, with the small files among these paths already read."""
    kept = _Kept(tree.fetch)
    entries = tree.entries
    wanted = [path for path in paths if path in entries and entries[path].size <= MAX_BYTES]
    room = 4 * _BATCH_BYTES
    for path, data in batches(tree, wanted):
        if (room := room - len(data)) < 0:
            break
        kept.blobs[entries[path].oid] = data
    return Tree(entries, kept, tree.oid, tree.commit)
