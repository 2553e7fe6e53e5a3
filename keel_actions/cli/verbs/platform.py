"""Make this repository an organisation's platform, and render, preview or apply its CloudFormation stacks."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from keel_actions.cli.maintainer import Maintainer, add_accounts
from keel_actions.cli.options import today
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.report import Report
from keel_actions.core.text import counted, listed
from keel_actions.policy.platform import Stage

if TYPE_CHECKING:
    from keel_actions.infra.stack import Stack

_OPTIONS = {
    "init": {"repo", "stage"},
    "render": {"agent", "out", "platform"},
    "preview": {"agent", "profile", "platform"},
    "apply": {"agent", "profile", "platform"},
}
_REQUIRED = {"init": "repo", "render": "out", "preview": "profile", "apply": "profile"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=list(_OPTIONS))
    parser.add_argument("--repo", metavar="ORG/NAME", help="init: this repository on GitHub")
    parser.add_argument(
        "--stage",
        type=Stage,
        choices=list(Stage),
        help="init: default check, or the stage that was set before",
    )
    parser.add_argument(
        "--agent",
        type=Path,
        metavar="DIR",
        help="a clone of an agent: its stacks, in place of the platform's",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="render: where to write the templates")
    add_accounts(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    given = {name for names in _OPTIONS.values() for name in names if getattr(args, name)}
    if _REQUIRED[args.action] not in given:
        raise USAGE.error(f"{args.action} needs --{_REQUIRED[args.action]}.", "See: keel platform --help")
    if stray := given - _OPTIONS[args.action]:
        raise USAGE.error(f"{args.action} takes no --{min(stray)}.", "See: keel platform --help")
    maintainer = Maintainer(args)
    if args.action == "init":
        return _init(maintainer, args.repo, args.stage)
    stacks = _stacks(maintainer, args.agent)
    if args.action == "render":
        paths = [str(stack.write(args.out)) for stack in stacks]
        return Report(
            "Render", text="\n".join(paths), headline=counted(len(paths), "template"), data={"files": paths}
        )
    return _roll_out(maintainer, stacks, terminal)


def _init(maintainer: Maintainer, repository: str, stage: Stage | None) -> Report:
    from keel_actions.infra.adopt import adopt

    file = maintainer.nearest_file
    if file is None or not (file.parent / "template-repo").is_dir():
        raise USAGE.error(
            "This is no copy of the platform repository.", "Clone it, and run this in the clone."
        )
    changed, platform = adopt(file.parent, repository, stage)
    return Report(
        "Platform",
        headline=f"{repository} at stage {platform.stage}; {counted(len(changed), 'file')} changed",
        next_step="Name two stewards in platform.yaml, commit, push, release v1, and run: keel doctor",
        data={"changed": changed},
    )


def _stacks(maintainer: Maintainer, clone: Path | None) -> "list[Stack]":
    from keel_actions.infra.platform_stacks import platform_stacks

    if clone is None:
        return platform_stacks(maintainer.platform)
    from keel_actions.fleet.inventory import load_fleet
    from keel_actions.infra.ruled import ruled_stacks

    def last_shipped(agent: str) -> str | None:
        sees_evidence = platform.aws and platform.aws.audit_account in maintainer.profiles
        return maintainer.cloud().last_shipped(agent) if sees_evidence else None

    platform, fleet = maintainer.platform, load_fleet(maintainer.file.parent)
    return ruled_stacks(platform, fleet, clone, today(), last_shipped, os.environ)


def _roll_out(maintainer: Maintainer, stacks: "list[Stack]", terminal: Terminal) -> Report:
    from keel_actions.infra.apply import roll_out
    from keel_actions.infra.guardrails import read_baselines, unapproved_baselines, unpublished_versions
    from keel_actions.targets.aws.names import Names

    platform, execute = maintainer.platform, maintainer.args.action == "apply"
    profiles, names = maintainer.profiles, Names(platform)
    known = [names.aws.audit_account, *names.accounts]
    for account, profile in profiles.items():
        # A mistyped id would be given a way into the other accounts' evidence.
        if account not in known:
            raise USAGE.error(
                f"The profile {profile.name} is for {account}, and platform.yaml names {listed(known)}.",
                "Correct the account's id there, or leave that profile out.",
            )
    for stack in stacks:
        if execute and stack.account in profiles:
            profiles[stack.account].require(stack.tier, f"change the stack {stack}")
    report = roll_out(stacks, maintainer.sessions, execute=execute, progress=terminal)
    if maintainer.args.agent:
        return report
    baselines = read_baselines(names, maintainer.sessions)
    unpublished = unpublished_versions(names, baselines) if execute and not report.blocking else ()
    notes = list(unapproved_baselines(names, baselines))
    return replace(report, findings=[*report.findings, *unpublished], notes=notes)
