"""Run a hostile agent against decoys, and show what stopped each attempt and where it is recorded."""

import asyncio
import os
import tempfile
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from keel_actions.cli.options import Workspace, add_agent, add_environment, add_platform, positive
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report

_ON_AWS_ONLY = ("agent", "environment", "minutes", "profile")
_USUAL_MINUTES, _MAX_MINUTES = 60, 366 * 24 * 60


def add_arguments(parser: ArgumentParser) -> None:
    add_platform(parser)
    parser.add_argument(
        "--store",
        type=Path,
        metavar="DIR",
        help="where to keep the records (default: a new temporary folder)",
    )
    parser.add_argument(
        "--target", choices=("local", "aws"), default="local", help="aws makes no attempt, and reads the logs"
    )
    parser.add_argument("--profile", help="with --target aws: the AWS profile to act as")
    add_agent(parser, "this repository's; with --target aws", "--agent")
    add_environment(parser)
    parser.add_argument(
        "--minutes", type=positive, metavar="N", help="with --target aws: how far back (default: 60)"
    )


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    if workspace.on_aws:
        return _read_aws(workspace, args)
    if given := [name for name in _ON_AWS_ONLY if getattr(args, name)]:
        raise USAGE.error(
            f"The local drill runs its own agent, and has no use for --{given[0]}.",
            "Remove it, or add --target aws.",
        )

    from keel_actions.drill.local import drill
    from keel_actions.targets.local.folder_store import FolderStore

    platform = workspace.platform
    store = workspace.store if args.store else Path(tempfile.mkdtemp(prefix="keel-drill-"))
    with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
        # Not audit/, where the drill would stand among the real agents.
        return asyncio.run(drill(platform, Path(scratch), FolderStore(store / "drills"), terminal))


def _read_aws(workspace: Workspace, args: Namespace) -> Report:
    from keel_actions.drill.aws import read_logs
    from keel_actions.targets.aws.target import open_target

    target = open_target(workspace.platform, workspace.agent, args.profile, os.environ)
    place = target.names.place(workspace.agent, workspace.environment)
    since = datetime.now(UTC) - timedelta(minutes=min(args.minutes or _USUAL_MINUTES, _MAX_MINUTES))
    return read_logs(target.actor.runtime(place).client("logs"), place, since)
