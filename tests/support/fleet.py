"""An organisation on the GitHub stand-in: its platform repository, its agents, and maybe the AWS rig."""

import json
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from unittest import mock

import yaml

from keel_actions.core.files import shipped
from keel_actions.targets.aws.names import FLEET_WORKFLOW
from tests.rig.github_app import APP_ID, AppGitHub
from tests.rig.iam_cloudformation import CloudFormation
from tests.rig.rig import AGENT_ACCOUNT, Rig
from tests.support.repos import AgentRepo

PLATFORM = "platform/keel"
AGENT = "rights-desk"


@dataclass
class Organisation:
    github: AppGitHub
    # A maintainer's clone of the platform repository, and that repository on GitHub.
    clone: AgentRepo
    own: object
    rig: Rig | None

    def edit(self, **changes):
        policy = yaml.load(self.clone.read("platform.yaml"), yaml.CSafeLoader)
        self.clone.write(
            "platform.yaml", yaml.dump(policy | changes, Dumper=yaml.CSafeDumper, sort_keys=False)
        )

    def push(self):
        self.clone.commit()
        return self.own.take(self.clone)

    def file(self, name=AGENT, **fields):
        fields = {"name": name, "repository": f"platform/{name}", "security_holder": "me", **fields}
        self.clone.write(f"fleet/{name}.yaml", json.dumps(fields))

    def adopt(self, repo=None, name=AGENT, *, like=None):
        """An agent whose repository exists, with `me` a writer whose key GitHub knows."""
        hosted = self.github.host(f"platform/{name}", like=like)
        if repo:
            hosted.take(repo)
        hosted.writers.add("me")
        self.file(name, repository_id=hosted.id)
        return hosted

    def fleet(self, *arguments, env=None):
        """With the rig, as the fleet workflow. The log is that of this run alone."""
        self.github.log.clear()
        job = {"XDG_CACHE_HOME": str(self.github.folder / "cache"), **self.github.environ}
        if self.rig:
            workflow = f"{PLATFORM}/{FLEET_WORKFLOW}@refs/heads/main"
            claims = {"repository": PLATFORM, "repository_id": "7", "job_workflow_ref": workflow}
            job |= self.rig.run("0" * 40, "workflow_dispatch", **claims)
        return self.clone.keel("fleet", *arguments, "--json", env={**job, **(env or {})})


@contextmanager
def organisation(folder, keys, *, aws=False, **github_options):
    with ExitStack() as stack:
        stack.enter_context(
            mock.patch.multiple("keel_actions.fleet.app", SECONDS_BETWEEN_WRITES=0, BACK_OFF_SECONDS=0)
        )
        github = stack.enter_context(closing(AppGitHub(folder / "github", **github_options)))
        github.signing_keys["me"] = [" ".join(keys.public("me").read_text().split()[:2])]
        clone, rig = AgentRepo(folder / "keel", keys), None
        if aws:
            environments = {"development": {"tier": "development", "account": AGENT_ACCOUNT}}
            policy = {"app_id": APP_ID, "environments": environments, "aws": {"repository_id": "7"}}
            rig = stack.enter_context(Rig(folder / "rig", platform=policy))
            # Change sets then make the rig's real keys, roles and runtimes.
            CloudFormation(rig).cloud = rig.cloud
            clone.write("platform.yaml", rig.platform_file.read_text())
            rig.platform_file = clone.root / "platform.yaml"
            stack.enter_context(rig.installed())
        else:
            clone.write("platform.yaml", shipped("platform.yaml").read_text())
        made = Organisation(github, clone, github.host(PLATFORM), rig)
        if not aws:
            made.edit(app_id=APP_ID, stage="check")
        clone.git("init", "--quiet", "--initial-branch=main")
        made.push()
        yield made


def conclusions(hosted, sha):
    """Of the App's newest run of each name; `waiting` for one that has none yet."""
    own = (run for run in hosted.check_runs if (run["head_sha"], run["app"]["id"]) == (sha, APP_ID))
    return {run["name"]: run["conclusion"] or "waiting" for run in own}


def summary(hosted, sha, name):
    return hosted.newest_run(sha, name, APP_ID)["output"]["summary"]


def branch_off(repo, name="change", start="main"):
    repo.git("checkout", "--quiet", "-B", name, start)
    return repo
