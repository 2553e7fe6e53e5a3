"""Where Keel's own files are, and how it writes files that a crash must not leave half done."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: str) -> Path:
    """platform.yaml, requirements, template-repo or examples: inside a wheel, beside a checkout."""
    in_wheel = PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent) / name


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = root / "keel" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached_folder(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder for this key, which is either whole or absent, whoever races or dies."""
    folder = cache_folder(kind) / key
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".draft-"))
        try:
            fill(draft)
            draft.chmod(0o755)
            draft.rename(folder)
        except OSError:
            if not folder.exists():
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


@contextmanager
def draft_of(path: Path, data: bytes, *, mode: int = 0o644, durable: bool = True) -> Iterator[Path]:
    """A whole copy of the data beside the path, to be linked or moved into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            stream.flush()
            if durable:
                os.fsync(handle)
        draft.chmod(mode)
        yield draft
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, data: bytes, *, mode: int = 0o644, durable: bool = True) -> None:
    with draft_of(path, data, mode=mode, durable=durable) as draft:
        draft.replace(path)


def create_file(path: Path, data: bytes, *, mode: int = 0o444) -> bool:
    """Write a file that did not exist. False if it does."""
    with draft_of(path, data, mode=mode) as draft:
        try:
            path.hardlink_to(draft)
        except FileExistsError:
            return False
    return True
