"""Check the platform's set-up, in its files, on GitHub and on AWS. It changes nothing."""

import os
from argparse import ArgumentParser, Namespace

from keel_actions.cli.maintainer import Maintainer, add_accounts
from keel_actions.cli.options import today
from keel_actions.cli.terminal import Terminal
from keel_actions.core.report import Report
from keel_actions.fleet.inventory import load_fleet
from keel_actions.infra.doctor.aws import aws_checks
from keel_actions.infra.doctor.examine import examine
from keel_actions.infra.doctor.github import github_checks
from keel_actions.infra.doctor.policy import policy_checks


def add_arguments(parser: ArgumentParser) -> None:
    add_accounts(parser)


def run(args: Namespace, terminal: Terminal) -> Report:
    maintainer = Maintainer(args)
    platform, fleet = maintainer.platform, list(load_fleet(maintainer.file.parent).values())
    checks = [*policy_checks(platform, fleet, today()), *github_checks(platform, fleet, os.environ)]
    if platform.aws:
        checks += aws_checks(platform, fleet, maintainer.sessions)
    return examine(checks, platform.stage)
