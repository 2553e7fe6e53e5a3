"""Judges requests by the policies in Keel's real templates, with an independent IAM simulator."""

import atexit
import json
import re
import subprocess
import threading
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from tests.rig.iam_calls import GITHUB, Request, requests_of
from tests.rig.iam_stacks import Cloud
from tests.support.programs import need, unavailable

_FOLDER = Path(__file__).parent / "iam_simulator"
_LOCK = threading.Lock()
_ANYTHING = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@cache
def simulator_process():
    if not (_FOLDER / "node_modules").is_dir():
        unavailable("The IAM simulator is not installed; run `make tools`")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([need("node"), _FOLDER / "simulate.js"], text=True, **pipes)
    atexit.register(process.communicate)
    return process


def _simulate(simulation):
    line = json.dumps(simulation)
    # The simulator drops GitHub's aud and sub, and refuses a model's ARN with no region.
    for claim in ("aud", "sub"):
        line = line.replace(f"{GITHUB}:{claim}", f"accounts.google.com:{claim}")
    line = line.replace("arn:aws:bedrock:::", "arn:aws:bedrock:no-region-1::")
    with _LOCK:
        print(line, file=simulator_process().stdin, flush=True)
        result = json.loads(simulator_process().stdout.readline())
    # Either would make a denial pass for the wrong reason.
    assert "errors" not in result, (result["errors"], simulation["request"])
    assert not result["ignored"], (result["ignored"], simulation["request"])
    return result["decision"] == "Allowed"


def _named(documents):
    return [{"name": str(number), "policy": document} for number, document in enumerate(documents)]


@dataclass
class Simulator:
    """`added` holds further policies by role or resource ARN: those of a stop, or an outsider's own."""

    cloud: Cloud
    added: dict = field(default_factory=dict)

    def _find(self, kind, attribute, value):
        return next((each for each in self.cloud.of_kind(kind) if each.attributes[attribute] == value), None)

    def _managed(self, arn):
        return self._find("AWS::IAM::ManagedPolicy", "Ref", arn).properties["PolicyDocument"]

    def with_policy(self, arn, document=_ANYTHING):
        """By default, the role is an administrator, as far as its boundary lets it."""
        document = self._managed(document) if isinstance(document, str) else document
        return replace(self, added={**self.added, arn: [*self.added.get(arn, ()), document]})

    def _key(self, arn):
        for alias in self.cloud.of_kind("AWS::KMS::Alias"):
            key = self._find("AWS::KMS::Key", "Ref", alias.properties["TargetKeyId"])
            name = alias.properties["AliasName"]
            if arn == key.attributes["Arn"] or arn.endswith(f":{alias.account}:{name}"):
                return key, name
        return None, None

    def _guard(self, request):
        """The request with its resource's own context, the resource's account, and its policy."""
        arn = request.resource
        account = arn.split(":")[4] if arn != "*" else None
        if arn.startswith("arn:aws:s3:::"):
            bucket = arn.removeprefix("arn:aws:s3:::").partition("/")[0]
            for policy in self.cloud.of_kind("AWS::S3::BucketPolicy"):
                if policy.properties["Bucket"] == bucket:
                    return request, policy.account, policy.properties["PolicyDocument"]
        if arn.startswith("arn:aws:kms:") and (found := self._key(arn))[0]:
            key, alias = found
            tags = {f"aws:ResourceTag/{tag['Key']}": tag["Value"] for tag in key.properties.get("Tags", ())}
            context = {**request.context, **tags, "kms:ResourceAliases": [alias]}
            return (
                replace(request, resource=key.attributes["Arn"], context=context),
                account,
                key.properties["KeyPolicy"],
            )
        if request.action.startswith("sts:") and (role := self._find("AWS::IAM::Role", "Arn", arn)):
            return request, account, role.properties["AssumeRolePolicyDocument"]
        for table in self.cloud.of_kind("AWS::DynamoDB::Table"):
            if arn.endswith(f":{table.account}:table/{table.properties['TableName']}"):
                return request, account, table.properties.get("ResourcePolicy", {}).get("PolicyDocument")
        for policy in self.cloud.of_kind("AWS::BedrockAgentCore::ResourcePolicy"):
            if policy.properties["ResourceArn"] == arn:
                return request, account, json.loads(policy.properties["Policy"])
        return request, account, next(iter(self.added.get(arn, ())), None) if ":runtime/" in arn else None

    def _endpoint_policy(self, request, account):
        service = request.action.partition(":")[0].replace("bedrock", "bedrock-runtime")
        for endpoint in self.cloud.of_kind("AWS::EC2::VPCEndpoint"):
            if endpoint.account == account and fnmatchcase(
                endpoint.properties["ServiceName"], f"*.{service}"
            ):
                return [endpoint.properties["PolicyDocument"]]
        raise AssertionError(f"{account} has no endpoint for {service}")

    def allows_one(self, request: Request):
        request, owner, resource_policy = self._guard(request)
        principal = request.principal
        account = principal.split(":")[4]
        context = {"aws:SecureTransport": "true", **request.context}
        policies, boundary = list(self.added.get(principal, ())), []
        if ":role/" in principal:
            context |= {"aws:PrincipalArn": principal, "aws:PrincipalAccount": account}
        if role := self._find("AWS::IAM::Role", "Arn", principal):
            properties = role.properties
            policies += [each["PolicyDocument"] for each in properties.get("Policies", ())]
            policies += map(self._managed, properties.get("ManagedPolicyArns", ()))
            boundary = [self._managed(arn) for arn in filter(None, [properties.get("PermissionsBoundary")])]
            context |= {f"aws:PrincipalTag/{tag['Key']}": tag["Value"] for tag in properties.get("Tags", ())}
        through = self._endpoint_policy(request, request.through) if request.through else []
        return _simulate(
            {
                "request": {
                    "principal": principal,
                    "action": request.action,
                    "resource": {
                        "resource": request.resource,
                        "accountId": request.owner or owner or account,
                    },
                    "contextVariables": context,
                },
                "identityPolicies": _named(policies),
                "serviceControlPolicies": [],
                "resourceControlPolicies": [],
                **({"resourcePolicy": resource_policy} if resource_policy else {}),
                **({"permissionBoundaryPolicies": _named(boundary)} if boundary else {}),
                **({"vpcEndpointPolicies": _named(through)} if through else {}),
            }
        )

    def requests(self, call):
        """As IAM gets them: the runtimes' own calls come from the VPC, and S3's by its endpoint."""
        if not re.search(r":role/keel-(runtime|executor|write)-", call.role or ""):
            return requests_of(call)
        inside = {"aws:SourceVpc": self.cloud.exports[call.account, "keel-vpc"]}
        through = call.account if call.service == "s3" else None
        return [replace(each, context=each.context | inside, through=through) for each in requests_of(call)]

    def refusals(self, call):
        """The parts of an API call that IAM would refuse. One call can need several permissions."""
        return [request for request in self.requests(call) if not self.allows_one(request)]

    def allows(self, call):
        """Fits `rig.authorizer`. A person's own calls are judged by no policy of Keel's."""
        return not self.refusals(call)


def assert_allowed(calls, cloud):
    """Every call that one of Keel's roles made, and every role that a workflow took."""
    simulator = Simulator(cloud)
    requests = {repr(request): request for call in calls for request in simulator.requests(call)}
    assert requests, "The rig saw no call by one of Keel's roles."
    refused = [text for text, request in requests.items() if not simulator.allows_one(request)]
    assert not refused, "\n".join(refused)
