"""A repository on GitHub, read and written as git objects. Nothing of it is ever checked out or run."""

import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keel_actions.core.programs import complaint, run_program
from keel_actions.core.tree import FILE
from keel_actions.fleet import app
from keel_actions.fleet.codes import REPOSITORY_UNSEEN
from keel_actions.git.repository import Repository

_EMAIL = "keel@localhost"
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Keel"), ("EMAIL", _EMAIL))
}
_MAX_KILOBYTES = 2 << 20
_TRIES = 3

Refs = Mapping[str, str]


@dataclass(frozen=True)
class Remote:
    # As GitHub's API lists it.
    described: Mapping[str, Any]
    token: Callable[[], str]

    @property
    def name(self) -> str:
        return str(self.described["full_name"])

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    def _git(self, clone: Repository, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        url = self.described["clone_url"]
        settings = {
            # The empty value drops any header of the machine's own: GitHub refuses two.
            "http.extraheader": "",
            f"http.{url}.extraheader": "Authorization: Basic "
            + b64encode(f"x-access-token:{self.token()}".encode()).decode(),
            "remote.keel.url": url,
            "credential.helper": "",
            # One stalled repository must not hold up the rest.
            "http.lowSpeedLimit": "1000",
            "http.lowSpeedTime": "60",
            "gc.auto": "0",
            "maintenance.auto": "false",
        }
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        for tried in range(_TRIES):
            time.sleep(app.BACK_OFF_SECONDS * tried)
            done = clone.run(*arguments, stdin=stdin.encode(), env=env, check=False)
            if not done.returncode:
                return done
        raise REPOSITORY_UNSEEN.error(
            f"git failed on {self.name}: {complaint(done)}",
            "Check that the App has access to it, and run this again.",
        )

    def refs(self) -> Refs:
        """In one request, which version 2 of the protocol makes two."""
        nowhere = Repository(Path(tempfile.gettempdir()))
        listing = self._git(nowhere, "-c", "protocol.version=0", "ls-remote", "keel").stdout
        pairs = (line.split("\t") for line in listing.decode(errors="replace").split("\n") if line)
        return {ref: commit for commit, ref in pairs}

    def tip(self, refs: Refs, branch: str) -> str:
        if tip := refs.get(f"refs/heads/{branch}"):
            return tip
        raise REPOSITORY_UNSEEN.error(
            f"{self.name} has no branch {branch}.",
            "Set default_branch to the one that it has. If it is empty, run: keel fleet onboard",
        )

    def fetch(self, clone: Repository, *commits: str) -> None:
        if self.described.get("size", 0) > _MAX_KILOBYTES:
            raise REPOSITORY_UNSEEN.error(
                f"{self.name} is larger than the {_MAX_KILOBYTES >> 20} GiB that Keel reads.",
                "Move its large files out of its history.",
            )
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--stdin")
        self._git(clone, "fetch", *options, "keel", stdin="".join(f"{each}\n" for each in commits))

    @contextmanager
    def cloned(self, *commits: str) -> Iterator[Repository]:
        """With the whole history of these commits, and no working files."""
        with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
            run_program(["git", "init", "--quiet", "--template=", scratch])
            clone = Repository(Path(scratch))
            if commits:
                self.fetch(clone, *commits)
            yield clone

    def push(self, clone: Repository, commit: str, ref: str, found: str | None) -> None:
        """Only while the ref is where it was found, so nobody's push is lost."""
        lease = f"--force-with-lease={ref}:{found or ''}"
        self._git(clone, "push", "--quiet", "--no-verify", lease, "keel", f"{commit}:{ref}")


def commit_at(refs: Refs, ref: str) -> str | None:
    """For an annotated tag, the commit that it names."""
    return refs.get(f"{ref}^{{}}") or refs.get(ref)


def commit_files(clone: Repository, parent: str | None, files: Mapping[str, bytes], message: str) -> str:
    clone.run("read-tree", parent or "--empty")
    entries = clone.tree(parent).entries if parent else {}
    listing = b""
    for path, data in files.items():
        blob = clone.run("hash-object", "-w", "--no-filters", "--stdin", stdin=data).stdout.decode().strip()
        mode = entries[path].mode if path in entries else FILE
        listing += f"{mode} {blob}\t{path}\0".encode(errors="surrogateescape")
    clone.run("update-index", "-z", "--index-info", stdin=listing)
    parents = ("-p", parent) if parent else ()
    tree = clone.text("write-tree")
    return clone.text("commit-tree", "--no-gpg-sign", "-m", message, *parents, tree, env=_IDENTITY)


def others_committed(clone: Repository, base: str, tip: str) -> bool:
    return bool({*clone.text("log", "--format=%ce.", tip, f"^{base}", "--").split("\n")} - {"", f"{_EMAIL}."})
