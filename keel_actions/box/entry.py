"""Runs a script of a bundle, and tells Keel which modules it found no bytecode for.

It runs as a script, with the standard library alone: entry.py WISHES_FD ROOT PACKAGES SCRIPT
"""

import os
import sys
from importlib.machinery import SourceFileLoader


def main() -> None:
    wishes = int(sys.argv[1])
    root, packages, script = sys.argv[2:]

    def wish(loader: SourceFileLoader, *_: object, **__: object) -> None:
        os.write(wishes, os.fsencode(loader.path) + b"\n")

    # Python calls this to store bytecode.
    SourceFileLoader.set_data = wish  # type: ignore[method-assign, assignment]
    sys.dont_write_bytecode = False
    sys.path[:0] = [root, packages]
    sys.argv = [script]
    import runpy

    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()
