"""The net difference between two trees, as the items that rulings cover."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from keel_actions.agent.files import ANSWER_SCHEMA, MANIFEST, THRESHOLDS, AgentFiles
from keel_actions.agent.manifest import Rollout
from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.digests import digest_of, digest_of_json
from keel_actions.core.findings import Finding
from keel_actions.core.tree import FILE, Tree, tree_of
from keel_actions.seats import credentials
from keel_actions.seats.blobs import batches, preloaded
from keel_actions.seats.owners import KEYS, RULINGS, Item, manifest_item
from keel_actions.seats.ruling import SIGNATURE, Digests
from keel_actions.seats.snapshot import Snapshot

# What the first change starts from, so that each seat rules on all that it owns.
NOTHING = tree_of({})

SEATING = frozenset({manifest_item("seats"), Item(KEYS)})
_ALWAYS_READ = (*MANIFEST, *THRESHOLDS, KEYS, ANSWER_SCHEMA)


def is_ruling_path(path: str) -> bool:
    return path.startswith(f"{RULINGS}/")


def _narrowed(tree: Tree, paths: Iterable[str]) -> Tree:
    entries = {path: tree.entries[path] for path in paths if path in tree.entries}
    return preloaded(Tree(entries, tree.fetch, tree.oid, tree.commit), entries)


class Change:
    """Reads only what differs, so the cost follows the change and not the repository."""

    def __init__(self, base: Tree, head: Tree | AgentFiles, *, paths: Sequence[str] | None = None) -> None:
        """Give the head as AgentFiles to share what is parsed, and `paths` if what differs is known."""
        head_tree = head if isinstance(head, Tree) else head.tree
        self.paths = head_tree.changed_from(base) if paths is None else paths
        self.is_first = base is NOTHING
        self.base_entries = base.entries
        stems = {path.removesuffix(SIGNATURE) for path in self.paths if is_ruling_path(path)}
        self.rulings = sorted(stems)
        read = [*self.paths, *_ALWAYS_READ, *stems, *(stem + SIGNATURE for stem in stems)]
        self.before = Snapshot(AgentFiles(_narrowed(base, read)))
        self.after = Snapshot(AgentFiles(_narrowed(head, read)) if isinstance(head, Tree) else head)
        self.credentials: list[Finding] = []
        self.items = self._changed_fields() | self._changed_files()
        if manifest_item("env") in self.items:
            self.credentials += credentials.in_settings(
                self.after.files.manifest_path, self.after.manifest.env
            )

    @property
    def authority(self) -> Snapshot:
        """Whose seats, keys and name count. The change's own are taken on trust only the first time."""
        return self.after if self.is_first else self.before

    @cached_property
    def touched(self) -> frozenset[str]:
        return frozenset(self.paths)

    @property
    def is_seating(self) -> bool:
        return not self.is_first and self.items.keys() <= SEATING

    @property
    def is_recovery(self) -> bool:
        """Nothing but seats, keys, environments or retirement."""
        allowed = {*SEATING, manifest_item("environments")}
        if self.after.manifest.rollout is Rollout.RETIRED:
            allowed.add(manifest_item("rollout"))
        return bool(self.items) and not self.is_first and self.items.keys() <= allowed

    def problems(self) -> list[Finding]:
        """What is wrong with the changed files that have been read so far."""
        files = self.after.files
        # A field that was wrong already, and stays as it was, must not stand in the way of a recovery.
        excused = self.after.unreadable == self.before.unreadable and "seats" not in self.after.unreadable
        return [
            problem
            for problem in files.problems
            if problem.path in self.touched
            and not (excused and problem.path in MANIFEST and problem.code == FILE_INVALID.name)
        ]

    def _changed_fields(self) -> dict[Item, Digests]:
        if self.touched.isdisjoint(MANIFEST):
            return {}
        before, after = (
            {field: digest_of_json(value) for field, value in side.fields.items()}
            for side in (self.before, self.after)
        )
        return {
            manifest_item(field): Digests(before.get(field), after.get(field))
            for field in sorted(before.keys() | after.keys())
            if before.get(field) != after.get(field)
        }

    def _changed_files(self) -> dict[Item, Digests]:
        paths = [path for path in self.paths if path not in MANIFEST and not is_ruling_path(path)]
        before, after = (self._digests(side.tree, paths) for side in (self.before, self.after))
        return {Item(path): Digests(before.get(path), after.get(path)) for path in paths}

    def _digests(self, tree: Tree, paths: Sequence[str]) -> dict[str, str]:
        # A submodule, or a file past the limit, keeps git's id. The check refuses both.
        digests = {path: tree.entries[path].oid for path in paths if path in tree.entries}
        for path, data in batches(tree, [*digests]):
            digests[path] = digest_of(data)
            if tree is self.after.tree:
                self.credentials += credentials.in_file(path, data)
        return {
            path: digest if (mode := tree.entries[path].mode) == FILE else f"{digest} mode {mode}"
            for path, digest in digests.items()
        }
