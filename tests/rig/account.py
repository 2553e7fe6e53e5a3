"""What the platform's stacks would make, and the little of CloudFormation and IAM that a release calls."""

import io
import json
import zipfile
from datetime import UTC, datetime

from keel_actions.bundle.archive import add_file
from keel_actions.targets.aws.names import (
    PLACEHOLDER_KEY,
    REGISTRY_TABLE,
    artifact_bucket,
    operator_role,
    reach_digest,
)
from tests.rig.wire import AwsError


def _placeholder():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        add_file(archive, "keel_main.py", b"raise SystemExit('Nothing has been released yet.')")
    return data.getvalue()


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


class Accounts:
    def __init__(self, rig):
        self._rig, self._names = rig, rig.names
        self._aliases = set()
        audit = self._names.aws.audit_account
        self._bucket(self._names.evidence_bucket, audit, ObjectLockEnabledForBucket=True)
        rig.client("s3", audit).put_object_lock_configuration(
            Bucket=self._names.evidence_bucket,
            ObjectLockConfiguration={
                "ObjectLockEnabled": "Enabled",
                "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": self._names.aws.retention_days}},
            },
        )
        for account in self._names.accounts:
            bucket = artifact_bucket(account, self._names.aws.region)
            self._bucket(bucket, account).put_object(Bucket=bucket, Key=PLACEHOLDER_KEY, Body=_placeholder())
        keys = {"agent": "HASH", "environment": "RANGE"}
        rig.client("dynamodb", self._names.home_account).create_table(
            TableName=REGISTRY_TABLE,
            KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
            BillingMode="PAY_PER_REQUEST",
        )
        self._key(self._names.operator_key)
        rig.sts.roles |= {operator_role(account) for account in (audit, *self._names.accounts)}

    def _bucket(self, name, account, **options):
        s3, region = self._rig.client("s3", account), self._names.aws.region
        if region != "us-east-1":
            options["CreateBucketConfiguration"] = {"LocationConstraint": region}
        s3.create_bucket(Bucket=name, **options)
        s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return s3

    def _key(self, alias):
        if alias not in self._aliases:
            kms = self._rig.client("kms", self._names.aws.audit_account)
            key = kms.create_key(KeySpec="ECC_NIST_P256", KeyUsage="SIGN_VERIFY")["KeyMetadata"]
            kms.create_alias(AliasName=alias.rpartition(":")[2], TargetKeyId=key["KeyId"])
            self._aliases.add(alias)

    def enrol(self, manifest, repository_id, branch):
        """Again with a changed manifest, it applies the new reach."""
        agent, names = manifest.name, self._names
        self._key(names.release_key(agent))
        self._key(names.pull_request_key(agent))
        self._rig.sts.roles |= {names.eval_role(agent), names.reader_role(agent), names.recorder_role(agent)}
        self._rig.stacks[names.aws.audit_account, names.evidence_stack(agent)] = {
            "RepositoryId": repository_id,
            "DefaultBranch": branch,
            "Environments": ",".join(manifest.environments),
        }
        for environment in manifest.environments:
            place = names.place(agent, environment)
            self._rig.sts.roles.add(place.role("deploy"))
            outputs = self._rig.stacks.setdefault((place.account, place.stack), {})
            if outputs.get("RuntimeId") not in self._rig.agentcore.runtimes:
                outputs |= self._runtime(place)
            outputs |= {"RepositoryId": repository_id, "ReachDigest": reach_digest(manifest, environment)}

    def _runtime(self, place):
        code = {"s3": {"bucket": place.artifact_bucket, "prefix": PLACEHOLDER_KEY}}
        network = {"subnets": ["subnet-0000000a", "subnet-0000000b"], "securityGroups": ["sg-0000000a"]}
        configuration = {
            "agentRuntimeName": place.runtime_name,
            "agentRuntimeArtifact": {
                "codeConfiguration": {"code": code, "runtime": "PYTHON_3_12", "entryPoint": ["keel_main.py"]}
            },
            "roleArn": place.role("runtime"),
            "networkConfiguration": {"networkMode": "VPC", "networkModeConfig": network},
        }
        runtime = self._rig.agentcore.create(place.account, place.region, configuration)
        return {
            "Agent": place.agent,
            "Environment": place.environment,
            "RuntimeId": runtime["agentRuntimeId"],
            "RuntimeArn": runtime["agentRuntimeArn"],
            "RuntimeRoleArn": place.role("runtime"),
            "DeployRoleArn": place.role("deploy"),
            "Subnets": ",".join(network["subnets"]),
            "SecurityGroup": network["securityGroups"][0],
        }
