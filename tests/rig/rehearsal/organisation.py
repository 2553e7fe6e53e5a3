"""The organisation `acme` before Keel: empty AWS accounts, and a GitHub with a copy of this repository."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from unittest import mock

from keel_actions.bundle.machine import Machine
from tests.rig.github_app import MANIFEST, AppGitHub, app_key, pem
from tests.rig.iam import Simulator
from tests.rig.iam_calls import Request
from tests.rig.iam_cloudformation import CloudFormation
from tests.rig.resources import Resources
from tests.rig.rig import Rig
from tests.support.cli import ROOT
from tests.support.repos import AgentRepo, Keys

PLATFORM = "acme/keel"
# The ids and the operator's role are those of docs/maintainers.md.
_PLATFORM_ID = 123456
_PROFILES = {
    "audit": "999999999999:role/administrator",
    "agents": "111111111111:role/administrator",
    "production": "222222222222:role/administrator",
    "on-call": "111111111111:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_OnCall_0",
}
_PEOPLE = ("lena", "mara", "sam")
_LEFT_OUT = ("benchmarks/", "tests/")
# Nothing in a rehearsal may act with the machine's own credentials, or take it for a runner.
FOREIGN = ("ACTIONS_", "AWS_", "GH_", "GIT_", "GITHUB_", "KEEL_", "RUNNER_")


class Mistake(Exception):
    """What was typed cannot be done. The text says why, and what to do."""


@dataclass
class Organisation:
    folder: Path
    rig: Rig
    github: AppGitHub
    resources: Resources
    # An owner's.
    token: str
    secrets: dict = field(default_factory=dict)

    @property
    def variables(self):
        """What aims git, AWS's SDK and Keel's GitHub clients at the stand-ins."""
        return {
            "AWS_CONFIG_FILE": str(self.folder / "aws-config"),
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.rig.url,
            "GITHUB_API_URL": self.github.url,
            "GIT_CONFIG_GLOBAL": str(self.folder / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def git(self, where, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=where, capture_output=True, text=True)
        if done.returncode:
            raise Mistake(done.stderr.strip() or f"git {arguments[0]} failed in {where}.")
        return done.stdout.strip()

    def hosted(self, name):
        if name not in self.github.repositories:
            raise Mistake(f"There is no repository {name}. There are: {', '.join(self.github.repositories)}")
        return self.github.repositories[name]

    def host(self, name):
        """Private, so that it signs with KMS, and with everyone a writer."""
        hosted = self.github.host(name)
        hosted.facts["private"] = True
        hosted.writers.update(_PEOPLE)
        return hosted

    def url(self, name):
        return f"{self.github.url}/{name}.git"


def _write_credentials(org):
    folder, keys = org.folder, Keys(org.folder / "keys")
    keys.folder.mkdir()
    for login in _PEOPLE:
        org.github.signing_keys[login] = [keys[login].with_suffix(".pub").read_text()]
    (folder / "app.pem").write_text(pem(app_key()))
    grants = {name: org.rig.aws.grant(f"arn:aws:iam::{role}") for name, role in _PROFILES.items()}
    (folder / "aws-config").write_text(
        "".join(
            f"[profile {name}]\naws_access_key_id = {grant['AccessKeyId']}\n"
            "aws_secret_access_key = stand-in\nkeel_tier = production\n"
            for name, grant in grants.items()
        )
    )
    basic = b64encode(f"x-access-token:{org.token}".encode()).decode()
    (folder / "gitconfig").write_text(
        "[user]\nname = Lena\nemail = lena@example.com\n[push]\nautoSetupRemote = true\n"
        f'[pull]\nff = only\n[http "{org.github.url}"]\nextraheader = Authorization: Basic {basic}\n'
        # The stand-in reads no chunked request, which git sends past this size.
        "postBuffer = 200m\n"
    )


def _copy_the_platform(org):
    """From the working tree, so that a rehearsal tries uncommitted work too."""
    clone = AgentRepo(org.folder / "keel", None)
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for path in listed.split("\0")[:-1]:
        if not path.startswith(_LEFT_OUT) and (ROOT / path).is_file():
            (clone.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / path, clone.root / path)
    # The rig runs a bundle as a process of this machine.
    host, policy = Machine.host(), clone.read("platform.yaml")
    for key, value in (("architecture", host.architecture), ("python", json.dumps(host.python))):
        policy = re.sub(f"(?m)^{key}: .*", f"{key}: {value}", policy)
    clone.write("platform.yaml", policy)
    clone.git("init", "--quiet", "--initial-branch=main")
    clone.commit("Keel")
    org.host(PLATFORM)
    clone.git("remote", "add", "origin", org.url(PLATFORM))
    clone.git("push", "--quiet")


def _judge(simulator, call):
    """A person may do anything in their own account, but a role of Keel's must trust them."""
    if call.operation == "AssumeRole" and ":role/keel-" not in call.role:
        wish = Request(call.role, "sts:AssumeRole", call.params["RoleArn"])
        return simulator.with_policy(call.role).allows_one(wish)
    return simulator.allows(call)


@contextmanager
def empty_organisation(folder):
    """While it is open, this process too has only the stand-ins' settings."""
    with (
        Rig(folder / ".rig", empty=True) as rig,
        closing(AppGitHub(folder / ".rig/github", page=100, trouble_every=0)) as github,
    ):
        CloudFormation(rig).cloud = rig.cloud
        simulator = Simulator(rig.cloud)
        rig.authorizer = lambda call: _judge(simulator, call)
        github.ids = count(_PLATFORM_ID)
        token = github.issue_token({**MANIFEST["default_permissions"], "organization_administration": "read"})
        org = Organisation(folder, rig, github, Resources(rig), token)
        own = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        with mock.patch.dict(os.environ, {**own, **org.variables}, clear=True):
            _write_credentials(org)
            _copy_the_platform(org)
            yield org
