"""What the platform's stacks would make, and the little of CloudFormation and IAM that a release calls."""

import json
from datetime import UTC, datetime
from functools import partial

from keel_actions.core.seat import Seat
from keel_actions.fleet.inventory import Enrolment
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.apply import placeholder_zip
from tests.rig.iam_stacks import Cloud
from tests.rig.wire import AwsError


class Stacks(dict):
    """(account, stack name) -> outputs. A stack that `statuses` does not name is CREATE_COMPLETE."""

    def __init__(self, aws):
        super().__init__()
        self.statuses = {}
        aws.handle("cloudformation", "DescribeStacks", self._describe)

    def _describe(self, call):
        name = call.params["StackName"]
        if (outputs := self.get((call.account, name))) is None:
            raise AwsError("ValidationError", f"Stack with id {name} does not exist")
        stack = {
            "StackName": name,
            "CreationTime": datetime.now(UTC),
            "StackStatus": self.statuses.get(name, "CREATE_COMPLETE"),
            "Outputs": [{"OutputKey": key, "OutputValue": value} for key, value in outputs.items()],
        }
        return {"Stacks": [stack]}


class RolePolicies(dict):
    """(role name, policy name or ARN) -> document. Of these it enforces only a revocation by issue time."""

    def __init__(self, aws, on_revocation):
        super().__init__()
        self._on_revocation = on_revocation
        for operation in ("PutRolePolicy", "AttachRolePolicy"):
            aws.handle("iam", operation, self._put)
        for operation in ("DeleteRolePolicy", "DetachRolePolicy"):
            aws.handle("iam", operation, self._delete)
        aws.handle("iam", "GetRolePolicy", self._get)
        aws.guards.append(self._refuse_revoked)

    def _key(self, call):
        return call.params["RoleName"], call.params.get("PolicyName") or call.params["PolicyArn"]

    def _put(self, call):
        self[self._key(call)] = call.params.get("PolicyDocument", '{"Statement": []}')
        self._on_revocation()
        return {}

    def _get(self, call):
        if self._key(call) not in self:
            raise AwsError("NoSuchEntity", "The role has no such policy.", 404)
        return {**call.params, "PolicyDocument": self[self._key(call)]}

    def _delete(self, call):
        self._get(call)
        del self[self._key(call)]
        return {}

    def _refuse_revoked(self, call):
        documents = [text for (role, _), text in list(self.items()) if str(call.role).endswith(f"/{role}")]
        for statement in (each for text in documents for each in json.loads(text)["Statement"]):
            moment = statement.get("Condition", {}).get("DateLessThanEquals", {}).get("aws:TokenIssueTime")
            if moment and call.issued.replace(microsecond=0) <= datetime.fromisoformat(moment):
                raise AwsError("AccessDeniedException", "An explicit deny in an identity-based policy.", 403)


def _as_parameters(properties):
    """CloudFormation's properties for a runtime are the API's parameters, capitalised."""
    if not isinstance(properties, dict):
        return properties
    return {name[0].lower() + name[1:]: _as_parameters(value) for name, value in properties.items()}


class Accounts:
    """Applies Keel's real templates, and makes those of their resources that a release touches."""

    def __init__(self, rig):
        self._rig, self._keys = rig, set()
        self.cloud = Cloud(self._make)

    def apply(self, stacks):
        self.cloud.apply(stacks)
        self._rig.stacks.update(self.cloud.outputs)

    def enrol(self, manifest, repository_id, branch):
        """Again with a changed manifest, it applies the new reach."""
        enrolment = Enrolment(
            name=manifest.name,
            repository="example/agent",
            repository_id=repository_id,
            default_branch=branch,
            environments=manifest.environments,
            security_holder=next(iter(manifest.seats.get(Seat.SECURITY, ())), "me"),
        )
        self.apply(agent_stacks(self._rig.platform, enrolment, manifest))

    def _make(self, resource):
        client, properties = partial(self._rig.client, account=resource.account), resource.properties
        match resource.kind:
            case "AWS::IAM::Role":
                self._rig.sts.roles.add(resource.attributes["Arn"])
            case "AWS::S3::Bucket":
                self._bucket(client("s3"), properties)
            case "AWS::DynamoDB::Table":
                wanted = ("TableName", "KeySchema", "AttributeDefinitions", "BillingMode")
                client("dynamodb").create_table(**{name: properties[name] for name in wanted})
            case "AWS::KMS::Key" if properties.get("KeyUsage") == "SIGN_VERIFY":
                key = client("kms").create_key(KeySpec=properties["KeySpec"], KeyUsage="SIGN_VERIFY")[
                    "KeyMetadata"
                ]
                self._keys.add(key["KeyId"])
                return {"Ref": key["KeyId"], "Arn": key["Arn"]}
            case "AWS::KMS::Alias" if properties["TargetKeyId"].rpartition("/")[2] in self._keys:
                client("kms").create_alias(**properties)
            case "AWS::BedrockAgentCore::Runtime":
                return self._runtime(resource)
        return None

    def _bucket(self, s3, properties):
        bucket, region = {"Bucket": properties["BucketName"]}, self._rig.names.aws.region
        where = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        s3.create_bucket(
            **bucket, **where, ObjectLockEnabledForBucket=properties.get("ObjectLockEnabled", False)
        )
        if versioning := properties.get("VersioningConfiguration"):
            s3.put_bucket_versioning(**bucket, VersioningConfiguration=versioning)
        if lock := properties.get("ObjectLockConfiguration"):
            s3.put_object_lock_configuration(**bucket, ObjectLockConfiguration=lock)

    def _runtime(self, resource):
        wanted = ("AgentRuntimeName", "AgentRuntimeArtifact", "RoleArn", "NetworkConfiguration")
        parameters = _as_parameters({name: resource.properties[name] for name in wanted})
        code = parameters["agentRuntimeArtifact"]["codeConfiguration"]["code"]["s3"]
        s3 = self._rig.client("s3", resource.account)
        s3.put_object(Bucket=code["bucket"], Key=code["prefix"], Body=placeholder_zip())
        made = self._rig.agentcore.create(resource.account, self._rig.names.aws.region, parameters)
        identifier = made["agentRuntimeId"]
        return {"Ref": identifier, "AgentRuntimeId": identifier, "AgentRuntimeArn": made["agentRuntimeArn"]}
