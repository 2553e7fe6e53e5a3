"""What `keel check` and `keel rule` compare: the base, and the tree that would land on it."""

from contextlib import suppress
from typing import NamedTuple

from keel_actions.check.change import is_unseated
from keel_actions.check.codes import NO_MERGE
from keel_actions.check.walk import first_parents, is_shallow, too_shallow, walk
from keel_actions.core.programs import complaint
from keel_actions.core.text import listed
from keel_actions.core.tree import Tree
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import NOTHING

_IDENTITY = {f"GIT_{role}_{part}": "keel" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Sides(NamedTuple):
    base: Tree
    head: Tree
    # The commit that the head is, or that the working tree stands on.
    tip: str | None


def last_ruled(repository: Repository, start: str | None, commit: str, platform: Platform) -> str | None:
    return walk(repository, start, first_parents(repository, start, commit) or [], platform).anchor


def _last_ruled_here(repository: Repository, commit: str, platform: Platform) -> Tree:
    """A bookmark spares the next walk. A release never reads it."""
    bookmark = repository.root / repository.text("rev-parse", "--git-path", "keel-ruled")
    start = None
    with suppress(OSError, ValueError):
        marked = bytes.fromhex(bookmark.read_text()).hex()
        start = marked if repository.is_ancestor(marked, commit) else None
    anchor = last_ruled(repository, start, commit, platform)
    if anchor is None:
        return NOTHING
    with suppress(OSError):
        bookmark.write_text(anchor)
    return repository.tree(anchor)


def merged(repository: Repository, base: str, head: Tree, tip: str) -> Tree:
    """The head as it would be after a merge, so that a branch that is behind is not blamed for the rest."""
    if base == tip or repository.is_ancestor(base, tip):
        return head
    if repository.run("merge-base", base, tip, check=False).returncode and is_shallow(repository):
        raise too_shallow()
    commit = head.commit or repository.text(
        "commit-tree", "--no-gpg-sign", "-m", "Working tree", "-p", tip, str(head.oid), env=_IDENTITY
    )
    done = repository.run(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, commit, check=False
    )
    oid, *conflicts = done.stdout.decode(errors="replace").rstrip("\0").split("\0")
    if done.returncode:
        cause = f"they conflict in {listed(conflicts)}" if conflicts else complaint(done).splitlines()[0]
        raise NO_MERGE.error(
            f"This change is behind its base, and git (2.38 or newer) could not merge the two: {cause}.",
            "Merge the default branch into it, or rebase it.",
        )
    return repository.tree_by_id(oid)


def find_sides(repository: Repository, base_ref: str | None, head: Tree, platform: Platform) -> Sides:
    tip = head.commit or repository.find_commit("HEAD")
    if tip is None:
        return Sides(NOTHING, head, None)
    if base_ref is None:
        base_ref = repository.default_branch()
        # Who commits on the default branch itself has no other branch to compare with.
        if base_ref == repository.text("rev-parse", "--symbolic-full-name", "HEAD") and (
            head.commit is None or repository.is_ancestor(tip, base_ref)
        ):
            return Sides(_last_ruled_here(repository, tip, platform), head, tip)
    base = repository.tree(base_ref)
    commit = str(base.commit)
    head = merged(repository, commit, head, tip)
    if is_unseated(base):
        # Seats that an unruled push emptied, or made unreadable, must not reopen the first change.
        anchor = last_ruled(repository, None, commit, platform)
        base = repository.tree(anchor) if anchor else NOTHING
    return Sides(base, head, tip)
