"""A person's key files: read, and kept out of commits when they lie inside the repository."""

import os
import re
from pathlib import Path

from keel_actions.core.parsing import MAX_BYTES, decoded
from keel_actions.git.repository import Repository
from keel_actions.seats.codes import KEY_UNUSABLE, PRIVATE_KEY
from keel_actions.seats.keys import PublicKey, is_private_key, public_key


def keep_out_of_git(repository: Repository, key: Path) -> list[str]:
    """Has git ignore the key and its other half, in this clone. Returns a note if that took a change."""
    private = key.parent.resolve() / key.name.removesuffix(".pub")
    root = repository.root.resolve()
    if not private.is_relative_to(root) or private.is_relative_to(root / ".git"):
        return []
    name = private.relative_to(root).as_posix()

    def listed_by_git(*options: str) -> list[str]:
        found = repository.run("--literal-pathspecs", "ls-files", "-z", *options, "--", name, f"{name}.pub")
        return os.fsdecode(found.stdout).split("\0")[:-1]

    if name in listed_by_git("--cached") and private.is_file() and is_private_key(private.read_bytes()):
        raise PRIVATE_KEY.error(
            "Git tracks this private key, and anyone who reads the repository could sign with it.",
            "Take it out of git with `git rm --cached`. If it was ever committed, make a new key.",
            path=name,
        )
    exposed = [
        path for path in listed_by_git("--others", "--exclude-standard") if path in (name, f"{name}.pub")
    ]
    if not exposed:
        return []
    exclude = root / repository.text("rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("ab") as stream:
        stream.writelines(
            b"\n/%b\n" % re.sub(rb"([\\*?\[ ])", rb"\\\1", os.fsencode(path)) for path in exposed
        )
    return [f"Keys do not belong in a commit, so .git/info/exclude now lists {' and '.join(exposed)}."]


def read_public_key(file: Path) -> PublicKey:
    fix = "Name an OpenSSH public key, such as ~/.ssh/id_ed25519.pub. To make one: ssh-keygen -t ed25519"
    try:
        with file.expanduser().open("rb") as stream:
            data = stream.read(MAX_BYTES)
        if is_private_key(data):
            raise ValueError(f"it is a private key, and its public half is {file}.pub")
        return public_key(decoded(str(file), data))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise KEY_UNUSABLE.error(f"{file} cannot be used: {cause}.", fix) from error
