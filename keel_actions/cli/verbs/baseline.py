"""Judge CloudFormation templates, YAML or JSON, against the architecture baselines at a tier."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from keel_actions.baselines.judge import judge_templates
from keel_actions.cli.options import Workspace, add_platform
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.parsing import MAX_BYTES, too_large
from keel_actions.core.report import Report
from keel_actions.core.tiers import Tier


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a template")
    parser.add_argument(
        "--tier", required=True, choices=[tier.value for tier in Tier], help="decides which severities block"
    )
    add_platform(parser)


def _read(file: Path) -> bytes:
    if not file.exists() or file.is_dir():
        raise USAGE.error(f"{file} is not a file.", "Name the templates, as in: keel baseline infra/*.yaml")
    if (size := file.stat().st_size) > MAX_BYTES:
        raise too_large(str(file), size)
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def run(args: Namespace, terminal: Terminal) -> Report:
    files = {os.path.normpath(file): _read(file) for file in args.files}
    policy = Workspace(args).platform.baselines
    return judge_templates(files, policy, Tier(args.tier), all_templates=True, progress=terminal)
