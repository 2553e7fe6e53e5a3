"""What IAM is asked when an API call is made. A call that this does not know is an error, never a pass."""

from dataclasses import dataclass, field

GITHUB = "token.actions.githubusercontent.com"

_CLAIMS = ("aud", "sub", "job_workflow_ref", "repository_id", "ref")
_S3_ACTIONS = {
    "HeadObject": "GetObject",
    "ListObjectsV2": "ListBucket",
    "ListObjectVersions": "ListBucketVersions",
}


@dataclass(frozen=True)
class Request:
    principal: str
    action: str
    resource: str
    context: dict = field(default_factory=dict)
    # The resource's account, where neither its ARN nor a template says.
    owner: str | None = None
    # The account whose VPC endpoint it passes through.
    through: str | None = None


def _s3(call, _account):
    params = call.params
    action, bucket = _S3_ACTIONS.get(call.operation, call.operation), f"arn:aws:s3:::{params['Bucket']}"
    if "Key" not in params:
        yield f"s3:{action}", bucket, {"s3:prefix": params["Prefix"]} if "Prefix" in params else {}
        return
    headers = {"IfNoneMatch": "s3:if-none-match", "ServerSideEncryption": "s3:x-amz-server-side-encryption"}
    context = {key: params[name] for name, key in headers.items() if name in params}
    yield f"s3:{action}{'Version' if 'VersionId' in params else ''}", f"{bucket}/{params['Key']}", context


def _dynamodb(call, account):
    params = call.params
    table = params["TableName"]
    arn = table if table.startswith("arn:") else f"arn:aws:dynamodb:{call.region}:{account}:table/{table}"
    keys = []
    if arn.endswith("/keel-registry"):
        item = params.get("Item") or params.get("Key")
        values = params.get("ExpressionAttributeValues", {}).values() if call.operation == "Query" else ()
        keys = [item["agent"]["S"]] if item else [value["S"] for value in values]
    yield f"dynamodb:{call.operation}", arn, {"dynamodb:LeadingKeys": keys} if keys else {}


def _kms(call, account):
    key = call.params["KeyId"]
    local = f"arn:aws:kms:{call.region}:{account}:{key if key.startswith('alias/') else f'key/{key}'}"
    yield f"kms:{call.operation}", key if key.startswith("arn:") else local, {}


def _control(call, account):
    params, action = call.params, f"bedrock-agentcore:{call.operation}"
    if call.operation.startswith("List"):
        yield action, "*", {}
        return
    runtime = f"arn:aws:bedrock-agentcore:{call.region}:{account}:runtime/{params.get('agentRuntimeId')}"
    context = {}
    if "roleArn" in params:
        inside = params.get("networkConfiguration", {}).get("networkModeConfig", {})
        context = {
            f"bedrock-agentcore:{name}": inside[name]
            for name in ("subnets", "securityGroups")
            if name in inside
        }
        if "authorizerConfiguration" in params:
            context["bedrock-agentcore:RuntimeAuthorizerType"] = "CUSTOM_JWT"
        yield "iam:PassRole", params["roleArn"], {"iam:PassedToService": "bedrock-agentcore.amazonaws.com"}
        code = params["agentRuntimeArtifact"]["codeConfiguration"]["code"]["s3"]
        read = "s3:GetObjectVersion" if "versionId" in code else "s3:GetObject"
        yield read, f"arn:aws:s3:::{code['bucket']}/{code['prefix']}", {}
    yield (
        action,
        "*" if call.operation == "CreateAgentRuntime" else params.get("resourceArn", runtime),
        context,
    )
    if "endpointName" in params:
        yield action, f"{runtime}/runtime-endpoint/{params['endpointName']}", {}


def _invoke(call, _account):
    action, runtime = f"bedrock-agentcore:{call.operation}", call.params["agentRuntimeArn"]
    yield action, runtime, {}
    yield action, f"{runtime}/runtime-endpoint/{call.params.get('qualifier', 'DEFAULT')}", {}


def _model(call, account):
    action = {"Converse": "bedrock:InvokeModel", "ConverseStream": "bedrock:InvokeModelWithResponseStream"}[
        call.operation
    ]
    here, model, context = f"arn:aws:bedrock:{call.region}:{account}", call.params["modelId"], {}
    if config := call.params.get("guardrailConfig"):
        named = config["guardrailIdentifier"]
        guardrail = named if named.startswith("arn:") else f"{here}:guardrail/{named}"
        context = {"bedrock:GuardrailIdentifier": f"{guardrail}:{config['guardrailVersion']}"}
        yield "bedrock:ApplyGuardrail", guardrail, {}
    scope, _, routed = model.partition(".")
    regions = {"us": [call.region, "us-east-2"], "global": [call.region, ""]}.get(scope)
    if regions is None:
        yield action, f"arn:aws:bedrock:{call.region}::foundation-model/{model}", context
        return
    profile = f"{here}:inference-profile/{model}"
    yield action, profile, context
    for region in regions:
        arn = f"arn:aws:bedrock:{region}::foundation-model/{routed}"
        yield action, arn, {**context, "bedrock:InferenceProfileArn": profile}


def _catalogue(call, _account):
    arn = f"arn:aws:bedrock:{call.region}::foundation-model/{call.params['modelIdentifier']}"
    yield f"bedrock:{call.operation}", arn, {}


def _iam(call, account):
    params = call.params
    context = {"iam:PolicyARN": params["PolicyArn"]} if "PolicyArn" in params else {}
    yield f"iam:{call.operation}", f"arn:aws:iam::{account}:role/{params['RoleName']}", context


def _cloudformation(call, account):
    name, role = call.params.get("StackName"), call.params.get("RoleARN")
    stack = f"arn:aws:cloudformation:{call.region}:{account}:stack/{name}/id" if name else "*"
    yield f"cloudformation:{call.operation}", stack, {"cloudformation:RoleArn": role} if role else {}
    if role:
        yield "iam:PassRole", role, {"iam:PassedToService": "cloudformation.amazonaws.com"}


def _secret(call, account):
    arn = f"arn:aws:secretsmanager:{call.region}:{account}:secret:{call.params['SecretId']}-AbCdEf"
    yield f"secretsmanager:{call.operation}", arn, {}


def _logs(call, account):
    group = f"arn:aws:logs:{call.region}:{account}:log-group:{call.params['logGroupName']}"
    stream = call.params.get("logStreamName")
    yield f"logs:{call.operation}", f"{group}:log-stream:{stream}" if stream else group, {}


def _sts(call, _account):
    if call.operation != "GetCallerIdentity":
        yield f"sts:{call.operation}", call.params["RoleArn"], {}


_SERVICES = {
    "bedrock": _catalogue,
    "bedrock-agentcore": _invoke,
    "bedrock-agentcore-control": _control,
    "bedrock-runtime": _model,
    "cloudformation": _cloudformation,
    "dynamodb": _dynamodb,
    "ec2": lambda call, _account: [(f"ec2:{call.operation}", "*", {})],
    "iam": _iam,
    "kms": _kms,
    "logs": _logs,
    "s3": _s3,
    "secretsmanager": _secret,
    "sns": lambda call, _account: [(f"sns:{call.operation}", call.params["TopicArn"], {})],
    "sts": _sts,
}


def requests_of(call):
    """`call` has role, service, operation, params, region and claims, as the rig logs them."""
    if call.operation == "AssumeRoleWithWebIdentity":
        role = call.params["RoleArn"]
        provider = f"arn:aws:iam::{role.split(':')[4]}:oidc-provider/{GITHUB}"
        claims = {f"{GITHUB}:{name}": call.claims[name] for name in _CLAIMS}
        return [Request(provider, "sts:AssumeRoleWithWebIdentity", role, claims)]
    if ":role/keel-" not in (call.role or ""):
        return []
    return [Request(call.role, *each) for each in _SERVICES[call.service](call, call.role.split(":")[4])]
