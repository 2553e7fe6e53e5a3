"""The incident desk on the rig."""

import json
import os
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import pytest

from keel_actions.targets.aws.codes import ARTIFACT_ALTERED
from tests.rig.first_change import vouched_for
from tests.rig.iam import Simulator
from tests.rig.rig import PERSON, Rig
from tests.support.aws import calls_of, operator
from tests.writes.sites import AGENT, BUCKET, DECISIONS, ENVIRONMENT, Site


class RigSite(Site):
    options = ("--target", "aws")

    def __init__(self, repo, rig, github):
        super().__init__(repo)
        self.rig, self._github, self.variables = rig, github, rig.person()
        self._usual = os.getpid(), self.variables, rig.authorizer
        self._s3 = rig.client("s3")
        self._s3.create_bucket(Bucket=BUCKET)
        for service in self.fixtures:
            self.restore(service)

    def keel(self, *arguments):
        """Signing in is most of a command's cost. Only forks, other profiles and IAM's tests do it anew."""
        if (os.getpid(), self.variables, self.rig.authorizer) != self._usual:
            return super().keel(*arguments)
        signed_in = mock.patch("keel_actions.targets.aws.target.Person", lambda *_: self.target.actor)
        with signed_in, mock.patch.object(self, "variables", None):
            return super().keel(*arguments)

    def open_target(self):
        return operator(self.rig, agent=AGENT)

    def ship(self):
        job = {**self.rig.run(self.repo.git("rev-parse", "HEAD")), **self._github}
        return self.repo.keel("ship", *self.options, "--json", env=job).ok()

    def put(self, service, state):
        self._s3.put_object(Bucket=BUCKET, Key=f"services/{service}.json", Body=json.dumps(state))

    def state(self, service):
        return json.load(self._s3.get_object(Bucket=BUCKET, Key=f"services/{service}.json")["Body"])

    def sessions(self, name):
        return [call for call in calls_of(self.rig, "AssumeRole") if call.params["RoleSessionName"] == name]

    @property
    def grants(self):
        return len(self.sessions("keel-write"))

    @property
    def writes(self):
        return sum(map(_is_write, self.rig.calls))

    def after_write(self, work):
        return mock.patch.object(self.rig, "after", [lambda call: _is_write(call) and work()])

    def before_decision(self, work):
        def hook(call):
            if call.operation == "PutObject" and DECISIONS in call.params["Key"]:
                work()

        return mock.patch.object(self.rig, "before", [hook])

    def rival(self):
        """With stores of its own. It shares the sign-in, which would take most of a race."""
        return self.desk(replace(self.target))

    @contextmanager
    def executor_altered(self):
        """Its live version is given the agent's zip."""
        agent = self.rig.runtime(AGENT)
        (executor,) = (each for each in self.rig.agentcore.runtimes.values() if each is not agent)
        ours, other = (each.versions[each.endpoints["live"].live].configuration for each in (executor, agent))
        with mock.patch.dict(ours, agentRuntimeArtifact=other["agentRuntimeArtifact"]):
            yield ARTIFACT_ALTERED.name

    def role(self, kind):
        return self.rig.names.place(AGENT, ENVIRONMENT).role(kind)

    def requests(self, call):
        return Simulator(self.rig.cloud).requests(call)

    def enforcing(self):
        """While open, the simulator judges each call, also by the policy of the write role's session."""
        simulator, verdicts = Simulator(self.rig.cloud), {}

        def allows(request):
            if repr(request) not in verdicts:
                verdicts[repr(request)] = simulator.allows_one(request)
            return verdicts[repr(request)]

        def session_allows(request):
            assumed = [
                c for c in calls_of(self.rig, "AssumeRole") if c.params["RoleArn"] == request.principal
            ]
            if (policy := assumed[-1].params.get("Policy")) is None:
                return True
            alone = simulator.with_policy(PERSON, json.loads(policy))
            return alone.allows_one(replace(request, principal=PERSON))

        def authorize(call):
            judges = [allows, session_allows] if call.role == self.role("write") else [allows]
            return all(judge(request) for request in self.requests(call) for judge in judges)

        return mock.patch.object(self.rig, "authorizer", authorize)


def _is_write(call):
    return call.operation == "PutObject" and call.params["Bucket"] == BUCKET


@contextmanager
def on_the_rig(repo):
    # botocore's own retries would hide an injected error, and sleep.
    with (
        mock.patch.dict(os.environ, AWS_MAX_ATTEMPTS="1"),
        Rig(repo.root.parent / "rig") as rig,
        rig.installed(),
    ):
        rig.enrol(repo.root)
        with vouched_for(rig, repo.root) as github:
            yield RigSite(repo, rig, github).start()


rig_only = pytest.mark.parametrize("site", [on_the_rig], ids=["rig"], indirect=True)
