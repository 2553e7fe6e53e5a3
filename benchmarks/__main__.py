"""Measures Keel beside its peers, and writes the tables into docs/performance.md."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks import installs, page
from benchmarks.timing import REPEATS_VARIABLE

PARTS = ("eval", "check", "set-up", "build", "growth", "verbs")
# It times downloads. The others run where there is only loopback, since some peers call home.
_NEEDS_THE_INDEX = "set-up"
_NAMESPACE = ("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent")
_GIT = {
    **{f"GIT_{role}_{part}": "example" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # It would run in the background, during a timed run.
    "GIT_CONFIG_PARAMETERS": "'gc.auto=0'",
}


def _module(part: str):
    return import_module(f"benchmarks.parts.{part.replace('-', '_')}")


def _measure(part: str) -> None:
    caption, started = page.caption(part), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="keel-bench-") as scratch:
        text = "\n\n".join([*_module(part).measure(Path(scratch)), caption])
    print(f"\n## {part}, in {time.monotonic() - started:.0f} s\n\n{text}", flush=True)
    if REPEATS_VARIABLE not in os.environ:
        page.write_section(part, text)


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--repeats", type=int, metavar="N", help="run each N times, and only print the tables"
    )
    parser.add_argument("--inside", help=SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        _measure(args.inside)
        return 0
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; the parts are {', '.join(PARTS)}")
    if not shutil.which("bwrap"):
        parser.error("it needs Linux and bubblewrap, for a network namespace; run: make tools")
    for name in [*os.environ]:
        if name.startswith(("PYTHON", "GITHUB_", "ACTIONS_", "AWS_", "KEEL_", "GIT_", "SSH_AUTH")):
            del os.environ[name]
    os.environ.update(_GIT, **({REPEATS_VARIABLE: str(args.repeats)} if args.repeats else {}))
    installs.install_keel()
    failed = []
    for part in args.parts or PARTS:
        _module(part).prepare()
        namespace = () if part == _NEEDS_THE_INDEX else _NAMESPACE
        if subprocess.call([*namespace, sys.executable, "-m", "benchmarks", "--inside", part]):
            failed.append(part)
    if failed:
        print(f"Not measured: {', '.join(failed)}.", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
