"""Judge the history, verify the signed bundle, try it as the candidate, record, and promote it on GREEN."""

from argparse import ArgumentParser, Namespace

from keel_actions.bundle.on_disk import read_signed
from keel_actions.cli.options import Workspace, add_backend, add_built_bundle
from keel_actions.cli.shipping import release_head
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    add_built_bundle(parser)
    add_backend(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    return release_head(workspace, terminal, lambda *_: read_signed(workspace.bundle_path, args.digest))
