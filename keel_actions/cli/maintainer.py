"""What the maintainers' verbs share: the platform repository that they run in, and a profile an account."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from keel_actions.cli.options import Workspace, add_platform, in_actions
from keel_actions.core.codes import USAGE
from keel_actions.core.files import shipped
from keel_actions.policy.platform import Platform, load_platform

if TYPE_CHECKING:
    from keel_actions.fleet.cloud import Cloud
    from keel_actions.targets.aws.profiles import Profile
    from keel_actions.targets.aws.sessions import Session

_FILE = "platform.yaml"


def add_accounts(parser: ArgumentParser) -> None:
    add_platform(parser)
    parser.add_argument(
        "--profile", action="append", default=[], help="an AWS profile; give one for each account"
    )


@dataclass
class Maintainer:
    args: Namespace

    @cached_property
    def nearest_file(self) -> Path | None:
        folders = (Path.cwd(), *Path.cwd().parents)
        return next((folder / _FILE for folder in folders if (folder / _FILE).is_file()), None)

    @property
    def file(self) -> Path:
        """A maintainer means the file that they are editing, not the copy that was installed."""
        given: Path | None = getattr(self.args, "platform", None)
        return given or (None if in_actions() else self.nearest_file) or shipped(_FILE)

    @cached_property
    def platform(self) -> Platform:
        return Workspace(self.args).platform if in_actions() else load_platform(self.file)

    @cached_property
    def profiles(self) -> "dict[str, Profile]":
        """By account. Only those that were named: no profile is used by accident."""
        from keel_actions.targets.aws.profiles import open_profile

        found: dict[str, Profile] = {}
        for name in dict.fromkeys(self.args.profile):
            profile = open_profile(name, self.platform, os.environ)
            profile.announce()
            if (first := found.setdefault(profile.account, profile)) is not profile:
                message = f"The profiles {first.name} and {name} are both for the account {profile.account}."
                raise USAGE.error(message, "Give one profile an account.")
        return found

    @property
    def sessions(self) -> "dict[str, Session]":
        return {account: profile.session for account, profile in self.profiles.items()}

    def cloud(self) -> "Cloud":
        """The evidence is read with the audit account's profile, or else as an operator."""
        from keel_actions.fleet.cloud import Cloud
        from keel_actions.targets.aws.actors import Administrator
        from keel_actions.targets.aws.names import Names
        from keel_actions.targets.aws.target import AwsTarget, open_target

        names, profiles = Names(self.platform), self.profiles
        if audit := profiles.get(names.aws.audit_account):
            target = AwsTarget(names, None, Administrator(names, lambda: audit))
        else:
            target = open_target(self.platform, None, next(iter(self.args.profile), None), os.environ)
        return Cloud(
            target,
            self.sessions,
            lambda stack: profiles[stack.account].require(stack.tier, f"change {stack}"),
        )
