"""The release pipeline, started from a workspace."""

from collections.abc import Callable

from keel_actions.bundle.provenance import SignedBundle, Source
from keel_actions.cli.holders import github_vouch
from keel_actions.cli.options import Workspace, today
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report
from keel_actions.release.pipeline import release
from keel_actions.release.shipment import Shipment
from keel_actions.targets.protocols import Target


def release_head(
    workspace: Workspace, progress: Progress, signed_bundle: Callable[[Source, Target], SignedBundle]
) -> Report:
    target = workspace.target(workspace.agent)
    return release(
        Shipment(
            agent=workspace.agent,
            commit=workspace.commit,
            repository=workspace.repository,
            files=workspace.committed,
            platform=workspace.platform,
            target=target,
            signed_bundle=lambda source: signed_bundle(source, target),
            today=today(),
            progress=progress,
            vouch=github_vouch(target.first_security_holder),
        )
    )
