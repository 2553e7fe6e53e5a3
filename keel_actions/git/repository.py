"""A git repository, read through git's plumbing so that nothing in it is ever run."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from keel_actions.core.programs import complaint, run_program
from keel_actions.core.tree import Entry, Tree
from keel_actions.git.codes import NO_REPOSITORY, UNKNOWN_REF

_DEFAULT_BRANCHES = (
    "refs/remotes/origin/HEAD",
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/main",
)


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def holding(cls, folder: Path) -> "Repository":
        found = run_program(["git", "rev-parse", "--show-toplevel"], cwd=folder, check=False)
        if found.returncode:
            raise NO_REPOSITORY.error(
                f"{folder} is not in a git repository that git can use ({complaint(found)}).",
                "Go to an agent's repository, or make one: keel init DIR",
            )
        return cls(Path(os.fsdecode(found.stdout.rstrip(b"\r\n"))))

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        # Replacement refs would let a commit id stand for other content.
        command = ["git", "--no-replace-objects", *arguments]
        return run_program(
            command, cwd=self.root, stdin=stdin, env=env and {**os.environ, **env}, check=check
        )

    def text(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, env=env).stdout).strip()

    def find_commit(self, ref: str) -> str | None:
        found = self.run(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", check=False
        )
        return found.stdout.decode().strip() or None

    def commit(self, ref: str) -> str:
        if commit := self.find_commit(ref):
            return commit
        raise UNKNOWN_REF.error(
            f"{ref} names no commit in this clone.", "Check its spelling, or fetch or commit it."
        )

    def default_branch(self) -> str:
        present = self.text("for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES).split()
        for ref in _DEFAULT_BRANCHES:
            if ref in present:
                return ref
        raise UNKNOWN_REF.error("This clone has no default branch.", "Name it with --base REF.")

    def is_on_default_branch(self, commit: str) -> bool:
        """The clone's own, or its origin's."""
        return bool(self.text("for-each-ref", "--count=1", f"--contains={commit}", *_DEFAULT_BRANCHES))

    def has_uncommitted_changes(self) -> bool:
        return bool(self.text("--no-optional-locks", "status", "--porcelain"))

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.run("merge-base", "--is-ancestor", older, newer, check=False).returncode == 0

    def tree(self, ref: str) -> Tree:
        commit = self.commit(ref)
        return self.tree_by_id(self.text("rev-parse", f"{commit}^{{tree}}"), commit)

    def working_tree(self) -> Tree:
        """What `git add -A` would commit, with line endings as git would store them."""
        index = self.root / self.text("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
            env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            if index.exists():
                shutil.copy2(index, env["GIT_INDEX_FILE"])
            self.run("-c", "core.safecrlf=false", "add", "--all", env=env)
            return self.tree_by_id(self.text("write-tree", env=env))

    def tree_by_id(self, oid: str, commit: str | None = None) -> Tree:
        listing = self.run("ls-tree", "-r", "-z", "--long", oid).stdout.decode(errors="surrogateescape")
        entries = {}
        for record in listing.split("\0")[:-1]:
            facts, path = record.split("\t", 1)
            mode, _, blob, size = facts.split()
            entries[path] = Entry(mode, blob, int(size) if size.isdigit() else 0)
        return Tree(entries, self._blobs, oid, commit)

    def _blobs(self, oids: Sequence[str]) -> list[bytes]:
        if not oids:
            return []
        stream = self.run(
            "cat-file", "--batch=%(objectsize)", "--buffer", stdin="\n".join(oids).encode()
        ).stdout
        blobs, at = [], 0
        for oid in oids:
            start = stream.index(b"\n", at) + 1
            size = stream[at : start - 1]
            if not size.isdigit():
                raise UNKNOWN_REF.error(f"This clone lacks the object {oid}.", "Fetch again, with no filter.")
            at = start + int(size) + 1
            blobs.append(stream[start : at - 1])
        return blobs
