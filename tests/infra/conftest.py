from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.rig.iam_cloudformation import CloudFormation
from tests.rig.rig import AGENT_ACCOUNT, AUDIT_ACCOUNT, PRODUCTION_ACCOUNT, Rig
from tests.support.cli import keel

ENROLMENT = "name: rights-desk\nrepository: acme/rights-desk\nrepository_id: 42\nsecurity_holder: me\n"


@dataclass
class Site:
    """A platform repository with two accounts on the rig, and an administrator's profile for each."""

    rig: Rig
    root: Path
    stacks: CloudFormation

    def edit(self, aws=None, **changes):
        policy = yaml.safe_load((self.root / "platform.yaml").read_text())
        policy |= {**changes, "aws": {**policy["aws"], **(aws or {})}}
        (self.root / "platform.yaml").write_text(yaml.safe_dump(policy))

    def enrol(self, text=ENROLMENT):
        (self.root / "fleet").mkdir(exist_ok=True)
        (self.root / "fleet/rights-desk.yaml").write_text(text)

    def keel(self, *arguments, profiles=("audit", "agents"), tier="production", env=None):
        config = self.root.parent / "aws-config"
        sections = []
        accounts = {"audit": AUDIT_ACCOUNT, "agents": AGENT_ACCOUNT, "production": PRODUCTION_ACCOUNT}
        for name, account in accounts.items():
            keys = self.rig.aws.grant(f"arn:aws:iam::{account}:role/administrator")
            sections += [f"[profile {name}]", f"aws_access_key_id = {keys['AccessKeyId']}"]
            sections += ["aws_secret_access_key = stand-in", f"keel_tier = {tier}" if tier else ""]
        config.write_text("\n".join(sections))
        options = [f"--profile={name}" for name in profiles]
        return keel(
            *arguments, *options, "--json", cwd=self.root, env={"AWS_CONFIG_FILE": str(config), **(env or {})}
        )

    def writes(self):
        return [
            call.operation
            for call in self.rig.calls
            if not call.operation.startswith(("Describe", "Get", "List"))
        ]


@pytest.fixture
def site(tmp_path):
    environments = {"development": {"tier": "development", "account": AGENT_ACCOUNT}}
    policy = {"repository": "acme/keel", "environments": environments, "aws": {"repository_id": "7"}}
    with Rig(tmp_path / "platform", platform=policy) as rig:
        yield Site(rig, rig.folder, CloudFormation(rig))
