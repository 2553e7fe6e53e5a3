"""All the steps after a merge: check, build, sign, verify, try the candidate, record, promote."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.provenance import SignedBundle, Source, sign_bundle
from keel_actions.cli.options import Workspace, add_backend, add_head, add_target
from keel_actions.cli.shipping import release_head
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.targets.protocols import Target

_OFF_THE_DEFAULT_BRANCH = (
    "This commit is not on the default branch. Merge it with no squash or rebase:"
    " each later release must come after it."
)


def add_arguments(parser: ArgumentParser) -> None:
    add_head(parser, "HEAD")
    add_target(parser)
    add_backend(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)

    def build_and_sign(source: Source, target: Target) -> SignedBundle:
        terminal.step("building and signing the bundle")
        bundle = build_bundle(workspace.committed, workspace.platform, source.machine, terminal)
        return sign_bundle(bundle, source, target.origin, target.signer)

    left_out = not args.head and workspace.repository.has_uncommitted_changes()
    report = release_head(workspace, terminal, build_and_sign)
    if left_out:
        report = replace(report, headline=f"{report.headline}; changes that are not committed were left out")
    if not (
        report.blocking or workspace.on_aws or workspace.repository.is_on_default_branch(workspace.commit)
    ):
        report = replace(report, notes=[*report.notes, _OFF_THE_DEFAULT_BRANCH])
    return report
