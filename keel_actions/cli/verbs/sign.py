"""Sign the claim that the bundle was built from a commit. Without --digest, a fresh build proves it."""

from argparse import ArgumentParser, Namespace

from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.on_disk import read_bundle, signature_path
from keel_actions.bundle.provenance import Source, sign_bundle
from keel_actions.cli.options import Workspace, add_built_bundle
from keel_actions.cli.terminal import Terminal
from keel_actions.core.files import replace_file
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    add_built_bundle(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    target = workspace.target(workspace.agent)
    digest = (
        args.digest or build_bundle(workspace.committed, workspace.platform, target.machine, terminal).digest
    )
    bundle = read_bundle(workspace.bundle_path, digest)
    source = Source(workspace.agent, workspace.commit, target.machine)
    path = signature_path(workspace.bundle_path)
    replace_file(path, sign_bundle(bundle, source, target.origin, target.signer).signature)
    return Report(
        "Sign",
        headline=f"{path} says that {bundle.digest[:12]} was built from {source.commit[:12]}",
        data={"bundle": str(workspace.bundle_path), "signature": str(path), "digest": bundle.digest},
    )
