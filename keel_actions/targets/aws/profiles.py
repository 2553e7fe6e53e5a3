"""A person's AWS profile, and the tier that they gave it in the AWS config file."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import botocore.session

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.text import inert, listed, shown
from keel_actions.core.tiers import Tier, strictest
from keel_actions.policy.platform import Platform
from keel_actions.targets.aws.codes import PROFILE_READ_ONLY
from keel_actions.targets.aws.errors import calling_aws
from keel_actions.targets.aws.names import Names
from keel_actions.targets.aws.sessions import Session

TIER_KEY = "keel_tier"
_READS = ("Converse", "Describe", "Filter", "Get", "Head", "Invoke", "List", "Lookup", "Query", "Scan")
# botocore makes these calls itself, to get and renew a profile's credentials.
_SIGN_INS = ("AssumeRole", "CreateOAuth2Token", "CreateToken")


@dataclass
class Profile:
    """The tier guards against a slip of the hand. What a person may do is for IAM to say."""

    name: str
    tier: Tier | None
    session: Session
    config_file: str

    @cached_property
    def identity(self) -> Mapping[str, str]:
        with calling_aws(f"use the AWS profile {self.name}"):
            return dict(self.session.client("sts").get_caller_identity())

    @property
    def account(self) -> str:
        return self.identity["Account"]

    @property
    def announcement(self) -> str:
        standing = f"tier {self.tier}" if self.tier else "no tier, so read-only"
        return f"AWS profile {self.name}: account {self.account}, {standing}"

    def announce(self) -> None:
        print(inert(f"... {self.announcement}"), file=sys.stderr, flush=True)

    def client(self, service: str) -> Any:
        return self.session.client(service)

    def require(self, tier: Tier, change: str) -> None:
        if self.tier is None or strictest([self.tier, tier]) is not self.tier:
            standing = f"the tier {self.tier}" if self.tier else "no tier"
            raise PROFILE_READ_ONLY.error(
                f"The AWS profile {self.name} has {standing}, so it cannot {change}.",
                f"Use another --profile, or add this under {self.name} in {self.config_file}:\n"
                f"  {TIER_KEY} = {tier}",
            )

    def refuse_write(self, model: Any, **_: Any) -> None:
        """For botocore's before-call event."""
        if not model.name.startswith(_READS + _SIGN_INS):
            self.require(Tier.SANDBOX, f"call {model.name}")


def _tier(typed: object, name: str, path: str) -> Tier | None:
    words = str(typed or "").partition("#")[0].partition(";")[0].strip().strip("\"'").lower()
    if words and words not in list(Tier):
        raise FILE_INVALID.error(
            f"{TIER_KEY} of the profile {name} cannot be {shown(typed)}.",
            f"Write {listed(Tier, 'or')}.",
            path=path,
        )
    return Tier(words) if words else None


def open_profile(name: str | None, platform: Platform, environ: Mapping[str, str]) -> Profile:
    """Reads the config file only; AWS is not called until something needs it."""
    name = name or environ.get("AWS_PROFILE") or environ.get("AWS_DEFAULT_PROFILE")
    # Keys in the environment are not the default profile's, and do not get its tier.
    loose_keys = not name and bool(environ.get("AWS_ACCESS_KEY_ID"))
    core = botocore.session.Session(profile=name)
    for setting, variable in (
        ("config_file", "AWS_CONFIG_FILE"),
        ("credentials_file", "AWS_SHARED_CREDENTIALS_FILE"),
    ):
        if variable in environ:
            core.set_config_variable(setting, environ[variable])
    label = "(keys in the environment)" if loose_keys else name or "default"
    path = core.get_config_variable("config_file")
    with calling_aws(f"read the AWS profile {label}"):
        tier = None if loose_keys else _tier(core.get_scoped_config().get(TIER_KEY), label, path)
        profile = Profile(label, tier, Session(Names(platform).aws, core), path)
    profile.session.events.register("before-call", profile.refuse_write)
    return profile
