"""Ship the example agent on throwaway keys in a temporary repository, then see four changes refused."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from keel_actions.cli.demo import Demo
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace, terminal: Terminal) -> Report:
    return Demo(Path(tempfile.mkdtemp(prefix="keel-demo-")), terminal).play()
