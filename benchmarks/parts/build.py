"""`keel build` after a prompt change, beside a warm `uv pip install` and zip."""

import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs, installs
from benchmarks.page import Target, table, verdicts
from benchmarks.profiles import profile
from benchmarks.timing import Job, race
from keel_actions.bundle.machine import Machine
from keel_actions.bundle.packages import zipped_packages
from keel_actions.core.progress import Silent

INSTALL = (
    *(installs.UV, "pip", "install", "--quiet", "--no-config", "--python", installs.PYTHON),
    *(*installs.LOCKED, installs.ROOT / "requirements" / "harness.txt", "--target"),
)
# zip at its fastest level, which is Keel's too.
_BY_HAND = (
    '"$@" site --offline && cp -r desk/agent.py desk/prompt.txt desk/data site && zip -1qr bundle.zip site'
)


def prepare() -> None:
    """Fills uv's cache and Keel's, since the runs have no network."""
    with tempfile.TemporaryDirectory() as site:
        subprocess.run([*INSTALL, site], check=True)
    zipped_packages((), Machine.host(), Silent())


def _holds(archive: Path, name: str, text: str) -> bool:
    with zipfile.ZipFile(archive) as opened:
        return opened.read(name).decode() == text and len(opened.namelist()) > 1000


def measure(scratch: Path) -> list[str]:
    folder = scratch / "agent"
    repo = inputs.unseated_agent(folder, 20).seat_and_rule()
    bundle, theirs = folder / "keel.zip", folder / "bundle.zip"

    def clear() -> None:
        shutil.rmtree(folder / "site", ignore_errors=True)
        theirs.unlink(missing_ok=True)

    warm = inputs.keel_job(
        *(repo.root, "build", "--bundle", bundle),
        holds=lambda _: _holds(bundle, "keel_agent/prompt.txt", repo.read("prompt.txt")),
        before=lambda: repo.append("prompt.txt", "Be brief.\n"),
    )
    peer = Job(
        ["sh", "-c", _BY_HAND, "sh", *INSTALL],
        folder,
        lambda _: _holds(theirs, "site/prompt.txt", repo.read("prompt.txt")),
        clear,
    )
    keel, by_hand = race({"keel": warm, "peer": peer}, 5).values()
    built = bundle.read_bytes()
    empty = {"XDG_CACHE_HOME": str(scratch / "cache"), "UV_OFFLINE": "1"}
    empty["UV_CACHE_DIR"] = subprocess.check_output([installs.UV, "cache", "dir"], text=True).strip()
    bundle.unlink()
    (cold,) = race(
        {"cold": replace(warm, before=lambda: shutil.rmtree(scratch / "cache", True), environ=empty)}, 1
    ).values()
    targets = [
        Target("Speed against uv and zip", by_hand.seconds / keel.seconds, "at least", 2),
        Target("Bundles that differ from a cold build's", built != bundle.read_bytes(), "at most", 0, ""),
    ]
    rows = [
        [f"`keel build` after a prompt change ({len(built) / 1e6:.0f} MB)", keel],
        ["`uv pip install` from a warm cache, and `zip -1`", by_hand],
        ["`keel build` with Keel's cache empty, once", cold],
    ]
    return [
        table(["Work", "Run"], rows),
        verdicts(targets),
        *([] if targets[0].is_met else profile("the build", warm)),
    ]
