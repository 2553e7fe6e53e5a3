"""Build the bundle: the agent's files, the harness and the locked wheels, in one reproducible zip."""

from argparse import ArgumentParser, Namespace

from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.machine import Machine
from keel_actions.cli.options import Workspace, add_bundle, add_head, add_target
from keel_actions.cli.terminal import Terminal
from keel_actions.core.files import replace_file
from keel_actions.core.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    add_head(parser)
    add_target(parser)
    add_bundle(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    machine = Machine.of_platform(workspace.platform) if workspace.on_aws else Machine.host()
    bundle = build_bundle(workspace.files, workspace.platform, machine, terminal)
    path = workspace.bundle_path
    replace_file(path, bundle.data, durable=False)
    megabytes = round(len(bundle.data) / 1e6)
    return Report(
        "Build",
        headline=f"{path}, {megabytes} MB, for Python {machine.python} on {machine.architecture}",
        notes=[f"SHA-256: {bundle.digest}"],
        data={
            "agent": workspace.files.required_manifest().name,
            "bundle": str(path),
            "digest": bundle.digest,
        },
    )
