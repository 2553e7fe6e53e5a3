"""A new git repository that holds the given files, or no trace of the attempt."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from keel_actions.git.repository import Repository
from keel_actions.scaffold.codes import FOLDER_IN_USE

_NO_IDENTITY = ("-c", "user.name=Keel", "-c", "user.email=keel@localhost")


def create_repository(folder: Path, files: Mapping[str, bytes], message: str) -> None:
    existed = folder.exists()
    kept = _fresh_clone_or_nothing(folder) if existed else set()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for path, data in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        _commit_everything(Repository(folder), message)
    except BaseException:
        for made in set(folder.iterdir()) - kept if existed else [folder]:
            if made.is_dir():
                shutil.rmtree(made)
            else:
                made.unlink()
        raise


def _fresh_clone_or_nothing(folder: Path) -> set[Path]:
    if not folder.is_dir():
        raise FOLDER_IN_USE.error(f"{folder} is a file.", "Name a new or empty folder.")
    present = set(folder.iterdir())
    if present - {folder / ".git"} or (present and Repository(folder).text("for-each-ref", "--count=1")):
        raise FOLDER_IN_USE.error(
            f"{folder} is not empty, and keel init overwrites nothing.",
            "Name a new or empty folder. To bring an existing agent under Keel, add --adopt.",
        )
    return present


def _commit_everything(repository: Repository, message: str) -> None:
    repository.run("init", "--quiet")
    repository.run("symbolic-ref", "HEAD", "refs/heads/main")
    # Forced, since a personal ignore list may hold data/ or *.csv.
    repository.run("add", "--all", "--force")
    has_identity = not any(
        repository.run("var", role, check=False).returncode
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")
    )
    repository.run(*(() if has_identity else _NO_IDENTITY), "commit", "--quiet", "--message", message)
