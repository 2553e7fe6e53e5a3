"""AWS, GitHub's OIDC issuer and Sigstore on one loopback port, with a platform.yaml that points at them."""

import json
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import botocore.session
import yaml
from botocore.exceptions import ClientError

from keel_actions.agent.files import AgentFiles
from keel_actions.bundle.machine import Machine
from keel_actions.core.digests import digest_of
from keel_actions.core.files import shipped
from keel_actions.git.repository import Repository
from keel_actions.infra.platform_stacks import platform_stacks
from keel_actions.policy.aws import AwsPolicy
from keel_actions.policy.platform import load_platform
from keel_actions.targets.aws.names import AGENT_WORKFLOW, Names
from keel_actions.targets.aws.sessions import Session
from tests.rig import bedrock
from tests.rig.account import Accounts, RolePolicies, Stacks
from tests.rig.agentcore import AgentCore
from tests.rig.aws import Aws, Call
from tests.rig.identity import TOKEN_PATH, Issuer, Sts
from tests.rig.server import Response, Server
from tests.rig.sigstore import Sigstore
from tests.rig.wire import AwsError

AUDIT_ACCOUNT, AGENT_ACCOUNT, PRODUCTION_ACCOUNT = "111111111111", "222222222222", "333333333333"
PERSON = f"arn:aws:iam::{AGENT_ACCOUNT}:role/on-call"
REGION = "us-east-1"


@cache
def _backstage(region):
    return Session(AwsPolicy(region=region, audit_account=AUDIT_ACCOUNT), botocore.session.Session())


class Rig:
    """moto's state is the process's, so only one may be open at a time."""

    _open = False

    def __init__(self, folder, port=0, platform=None, *, empty=False):
        """Unless it is `empty`, the platform's stacks are applied."""
        self.folder, self._port, self._overrides = Path(folder), port, platform or {}
        self._empty = empty
        # Each is fn(call), run round every call but the test's own. It may wait, kill, or raise AwsError.
        self.before, self.after = [], []
        self.authorizer = lambda call: True
        # The offline-model.yaml that Bedrock answers from.
        self.script = None
        self._client = cache(self._new_client)

    def __enter__(self):
        assert not Rig._open, "Another rig is open in this process."
        self.folder.mkdir(parents=True, exist_ok=True)
        self._server = Server(self._respond, self._port)
        self.url = self._server.url
        self.issuer, self.sigstore, self.aws = Issuer(self.url), Sigstore(self.url), Aws(self._through)
        self.platform_file = self.folder / "platform.yaml"
        self.platform_file.write_text(yaml.dump(self._policy(), Dumper=yaml.CSafeDumper, sort_keys=False))
        self.platform = load_platform(self.platform_file)
        self.names = Names(self.platform)
        self.calls, self.sts, self.stacks = self.aws.calls, Sts(self.aws), Stacks(self.aws)
        self.agentcore = AgentCore(self.aws, self.folder, self._read_artifact, self.variables_for)
        self.role_policies = RolePolicies(self.aws, self.agentcore.new_credentials)
        self.aws.handle("bedrock-runtime", "Converse", lambda call: bedrock.converse(self.script, call))
        self.aws.guards.append(self._authorize)
        self._accounts = Accounts(self)
        if not self._empty:
            self._accounts.apply(platform_stacks(self.platform))
        # The templates as applied, which the IAM simulator judges calls by.
        self.cloud = self._accounts.cloud
        Rig._open = True
        return self

    def __exit__(self, *_):
        Rig._open = False
        self.agentcore.close()
        self._server.close()
        assert not self._server.crashes, self._server.crashes[0]

    def _policy(self):
        policy, host = yaml.load(shipped("platform.yaml").read_bytes(), yaml.CSafeLoader), Machine.host()
        for name, environment in policy["environments"].items():
            environment["account"] = PRODUCTION_ACCOUNT if name == "production" else AGENT_ACCOUNT
        aws = {
            "region": REGION,
            "audit_account": AUDIT_ACCOUNT,
            "operators": [PERSON],
            "endpoints": {"dynamodb": {}, "secretsmanager": {}},
            "endpoint_url": self.url,
        }
        return {
            **policy,
            "stage": "ship",
            "backend": {"kind": "bedrock"},
            "architecture": host.architecture,
            "python": host.python,
            **self._overrides,
            "signing": {"trust_config": self.sigstore.trust_config, **self._overrides.get("signing", {})},
            "aws": {**aws, **self._overrides.get("aws", {})},
        }

    def _respond(self, request):
        other = {TOKEN_PATH: self.issuer.respond, **self.sigstore.routes}.get(request.path)
        if other is None:
            return self.aws.respond(request)
        call = Call(None, "oidc" if request.path == TOKEN_PATH else "sigstore", request.path.split("/")[-1])
        try:
            return self._through(call, lambda: other(request))
        except AwsError as error:
            return Response.json({"message": str(error)}, error.status)

    def _through(self, call, work):
        for hook in list(self.before):
            hook(call)
        response = work()
        for hook in list(self.after):
            hook(call)
        return response

    def _authorize(self, call):
        if not self.authorizer(call):
            raise AwsError("AccessDenied", f"{call.role} may not call {call.operation}.", 403)

    def fail(self, service, operation=None, *, times=1, applied=False, code="InternalFailure", status=500):
        """Fail the next calls; with times=None, all of them. If `applied`, each takes effect first."""
        failed = []

        def hook(call):
            if call.service == service and operation in (None, call.operation) and len(failed) != times:
                failed.append(call)
                raise AwsError(code, "Injected by the test.", status)

        (self.after if applied else self.before).append(hook)
        return failed

    def _new_client(self, service, account):
        keys = self.aws.grant(f"arn:aws:iam::{account}:role/administrator", backstage=True)
        return _backstage(self.names.aws.region).client(
            service,
            endpoint_url=self.url,
            aws_access_key_id=keys["AccessKeyId"],
            aws_secret_access_key="stand-in",
        )

    def client(self, service, account=AGENT_ACCOUNT):
        """An administrator's client, whose calls are not logged, judged or failed."""
        return self._client(service, account)

    def _read_artifact(self, location):
        version = {"VersionId": location["versionId"]} if "versionId" in location else {}
        try:
            s3 = self.client("s3", location["bucket"].split("-")[2])
            return s3.get_object(Bucket=location["bucket"], Key=location["prefix"], **version)["Body"].read()
        except ClientError as error:
            raise AwsError("ValidationException", f"The artifact cannot be read: {error}") from error

    def variables_for(self, role):
        """What makes any AWS SDK act as the role, on the rig."""
        keys = self.aws.grant(role)
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": self.names.aws.region,
            "AWS_DEFAULT_REGION": self.names.aws.region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def enrol(self, agent, repository_id="42", branch="main"):
        """`agent` is a Manifest, or a repository's folder, whose script Bedrock then answers from."""
        if isinstance(agent, Path):
            files = AgentFiles(Repository.holding(agent).working_tree())
            agent, self.script = files.required_manifest(), files.script
        self._accounts.enrol(agent, repository_id, branch)

    def run(self, sha, event="push", **claims):
        """The variables of a job of agent.yml. By default: a public repository's, on its default branch."""
        claims = {
            "actor": "me",
            "event_name": event,
            "job_workflow_ref": f"{self.platform.repository}/{AGENT_WORKFLOW}",
            "job_workflow_sha": "b" * 40,
            "ref": "refs/pull/1/merge" if event == "pull_request" else "refs/heads/main",
            "repository": "example/agent",
            "repository_id": "42",
            "repository_owner_id": "7",
            "repository_visibility": "public",
            "run_attempt": "1",
            "run_id": "1",
            "runner_environment": "github-hosted",
            "sha": sha,
            **claims,
        }
        context = "pull_request" if event.startswith("pull_request") else f"ref:{claims['ref']}"
        claims.setdefault("sub", f"repo:{claims['repository']}:{context}")
        event_file = self.folder / "event.json"
        event_file.write_text(json.dumps({"repository": {"default_branch": "main"}}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_REF": claims["ref"],
            "GITHUB_REPOSITORY": claims["repository"],
            "GITHUB_REPOSITORY_ID": claims["repository_id"],
            "GITHUB_SHA": sha,
            **self.issuer.job(claims),
        }

    def person(self, tier="production"):
        """The variables of someone with an AWS profile of this tier, or of none."""
        keys = self.aws.grant(PERSON)
        config = Path(tempfile.mkdtemp(dir=self.folder, prefix="person-"), "config")
        config.write_text(
            f"[profile on-call]\naws_access_key_id = {keys['AccessKeyId']}\n"
            f"aws_secret_access_key = {keys['SecretAccessKey']}\n" + (f"keel_tier = {tier}\n" if tier else "")
        )
        return {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": "on-call", "AWS_EC2_METADATA_DISABLED": "true"}

    @contextmanager
    def installed(self):
        """While open, keel in this process takes the rig's platform.yaml for the installed one."""
        with mock.patch("keel_actions.policy.platform.shipped", lambda name: self.platform_file):
            yield self

    def runtime(self, agent, environment="development"):
        """The stand-in's own state, or None once the runtime is gone."""
        place = self.names.place(agent, environment)
        return self.agentcore.runtimes.get(self.cloud.outputs[place.account, place.stack]["RuntimeId"])

    def live(self, agent, environment="development"):
        """The digest that `live` runs, or is on its way to."""
        runtime = self.runtime(agent, environment)
        if runtime is None or "live" not in runtime.endpoints:
            return None
        endpoint = runtime.endpoints["live"]
        number = endpoint.previous if endpoint.state.failure else endpoint.target
        return number and digest_of(runtime.versions[number].data)

    def ask(self, agent, environment, prompt, session=None):
        """As one of the agent's callers would."""
        arn = self.runtime(agent, environment).arn
        reply = self.client("bedrock-agentcore", arn.split(":")[4]).invoke_agent_runtime(
            agentRuntimeArn=arn,
            qualifier="live",
            runtimeSessionId=session or str(uuid.uuid4()),
            payload=json.dumps({"prompt": prompt}).encode(),
        )
        return json.load(reply["response"])
