"""Verify that the bundle is the one that a trusted signer built from a commit."""

from argparse import ArgumentParser, Namespace

from keel_actions.bundle.on_disk import read_signed
from keel_actions.bundle.provenance import Source, verify_bundle
from keel_actions.cli.options import Workspace, add_built_bundle
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    add_built_bundle(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    target = workspace.target(workspace.agent)
    source = Source(workspace.agent, workspace.commit, target.machine)
    bundle = verify_bundle(read_signed(workspace.bundle_path, args.digest), source, target.verifier)
    return Report(
        "Verify",
        headline=f"{bundle.digest[:12]} is the signed build of {source.agent} at {source.commit[:12]}",
        data={"digest": bundle.digest, "commit": source.commit},
    )
