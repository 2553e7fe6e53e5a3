"""Each forbidden request beside an allowed twin, which shows that the denial is for the stated reason."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from keel_actions.targets.aws import halt
from keel_actions.targets.aws.names import Names, oidc_provider, operator_role, platform_role, stacks_role
from tests.rig.iam import Simulator
from tests.rig.iam_calls import GITHUB, Request
from tests.rig.iam_stacks import Cloud
from tests.support.organisation import (
    AUDIT,
    DEVELOPMENT,
    MODEL,
    ON_CALL,
    PRODUCTION,
    REGION,
    every_stack,
    platform,
)

NAMES = Names(platform())
CLOUD = Cloud().apply(every_stack())
DESK, DESK_PROD = NAMES.place("desk", "development"), NAMES.place("desk", "production")
OTHER = NAMES.place("other", "development")
OUT, OTHER_OUT = CLOUD.outputs[DEVELOPMENT, DESK.stack], CLOUD.outputs[DEVELOPMENT, OTHER.stack]

DEPLOY, AGENT, EXECUTOR, WRITE = map(DESK.role, ("deploy", "runtime", "executor", "write"))
EVAL, READER, RECORDER = NAMES.eval_role("desk"), NAMES.reader_role("desk"), NAMES.recorder_role("desk")
OPERATOR, AUDITOR = operator_role(DEVELOPMENT), operator_role(AUDIT)
PLATFORM, STACKS = platform_role(DEVELOPMENT), stacks_role(DEVELOPMENT)
IAM, HERE = f"arn:aws:iam::{DEVELOPMENT}", f"{REGION}:{DEVELOPMENT}"
STOPPER, CALLER, ADMIN = (f"{IAM}:role/{name}" for name in ("keel-stopper", "web-shop", "admin"))
AUDIT_ADMIN, STRANGER = f"arn:aws:iam::{AUDIT}:role/admin", "arn:aws:iam::555555555555:role/admin"
COLLEAGUE = f"{IAM}:role/colleague"

RUNTIME, EVIDENCE = OUT["RuntimeArn"], f"arn:aws:s3:::{NAMES.evidence_bucket}"
ARTIFACTS, ORDERS = f"arn:aws:s3:::{DESK.artifact_bucket}", f"arn:aws:dynamodb:{HERE}:table/orders"
GUARDRAIL = f"arn:aws:bedrock:{HERE}:guardrail/devguard"
OWN_LOGS = f"arn:aws:logs:{HERE}:log-group:/aws/bedrock-agentcore/runtimes/{OUT['RuntimeId']}-live"
IN_VPC = {"aws:SourceVpc": CLOUD.exports[DEVELOPMENT, "keel-vpc"]}
SUBNETS, GROUPS = "bedrock-agentcore:subnets", "bedrock-agentcore:securityGroups"

SIMULATOR = Simulator(CLOUD).with_policy(CALLER, OUT["CallerPolicyArn"])
for administrator in (ADMIN, AUDIT_ADMIN, STRANGER, ON_CALL, COLLEAGUE):
    SIMULATOR = SIMULATOR.with_policy(administrator)


def token(role, **claims):
    ref = claims.get("ref", "refs/heads/main")
    claims = {
        "aud": "sts.amazonaws.com",
        "sub": f"repo:acme/desk:ref:{ref}",
        "job_workflow_ref": "acme/keel/.github/workflows/agent.yml@refs/tags/v1",
        "repository_id": "42",
        "ref": ref,
        **claims,
    }
    context = {f"{GITHUB}:{name}": value for name, value in claims.items()}
    return Request(oidc_provider(role.split(":")[4]), "sts:AssumeRoleWithWebIdentity", role, context)


def own_workflow(role, name="fleet", ref="refs/heads/main", **claims):
    workflow = f"acme/keel/.github/workflows/{name}.yml@{ref}"
    fixed = {"repository_id": "7", "sub": f"repo:acme/keel:ref:{ref}"}
    return token(role, ref=ref, job_workflow_ref=workflow, **{**fixed, **claims})


def pull_request(role, **claims):
    return token(role, **{"ref": "refs/pull/1/merge", "sub": "repo:acme/desk:pull_request", **claims})


def model(role, name=MODEL, guardrail=f"{GUARDRAIL}:1", region=REGION, profile=None):
    context = {"bedrock:GuardrailIdentifier": guardrail} if guardrail else {}
    if profile:
        context["bedrock:InferenceProfileArn"] = f"arn:aws:bedrock:{HERE}:inference-profile/{profile}.{MODEL}"
    return Request(role, "bedrock:InvokeModel", f"arn:aws:bedrock:{region}::foundation-model/{name}", context)


def put(role, key, **context):
    return Request(role, "s3:PutObject", f"{EVIDENCE}/{key}", {"s3:if-none-match": "*", **context})


def get(role, key):
    return Request(role, "s3:GetObjectVersion", f"{EVIDENCE}/{key}")


def update(role=DEPLOY, runtime=RUNTIME, **changes):
    context = {SUBNETS: OUT["Subnets"].split(","), GROUPS: [OUT["SecurityGroup"]], **changes}
    kept = {key: value for key, value in context.items() if value}
    return Request(role, "bedrock-agentcore:UpdateAgentRuntime", runtime, kept)


def core(role, action, endpoint=None, runtime=RUNTIME):
    resource = f"{runtime}/runtime-endpoint/{endpoint}" if endpoint else runtime
    return Request(role, f"bedrock-agentcore:{action}", resource)


def invoke(role, endpoint=None, runtime=RUNTIME):
    return core(role, "InvokeAgentRuntime", endpoint, runtime)


def pass_role(role):
    return Request(DEPLOY, "iam:PassRole", role, {"iam:PassedToService": "bedrock-agentcore.amazonaws.com"})


def row(role, agent):
    return Request(role, "dynamodb:PutItem", NAMES.registry_arn, {"dynamodb:LeadingKeys": [agent]})


def sign(role, key):
    return Request(role, "kms:Sign", key)


def assume(principal, role):
    return Request(principal, "sts:AssumeRole", role)


def secret(role, name):
    return Request(
        role, "secretsmanager:GetSecretValue", f"arn:aws:secretsmanager:{HERE}:secret:{name}-AbCdEf"
    )


def paper(role, action, key, context=IN_VPC):
    return Request(role, f"s3:{action}", f"arn:aws:s3:::papers/{key}", context)


def listing(role, bucket, prefix):
    return Request(role, "s3:ListBucket", bucket, {"s3:prefix": prefix})


def item(role, action, table=ORDERS, context=IN_VPC):
    return Request(role, f"dynamodb:{action}", table, context)


def change_set(name, role=STACKS):
    stack = f"arn:aws:cloudformation:{HERE}:stack/{name}/id"
    return Request(PLATFORM, "cloudformation:CreateChangeSet", stack, {"cloudformation:RoleArn": role})


def new_role(role, boundary):
    context = {"iam:PermissionsBoundary": f"{IAM}:policy/keel-{boundary}-boundary"} if boundary else {}
    return Request(STACKS, "iam:CreateRole", role, context)


def attach(role, policy, action="AttachRolePolicy"):
    return Request(role, f"iam:{action}", WRITE, {"iam:PolicyARN": policy})


CHAIN, RUN, STOPPED = (
    "desk/release/chain/00000001.json",
    "desk/runs/development/1.json",
    f"{IAM}:policy/keel-stopped",
)
RELEASE_KEY, TRIAL_KEY = NAMES.release_key("desk"), NAMES.pull_request_key("desk")
WRITE_LOG = Request(AGENT, "logs:PutLogEvents", f"{OWN_LOGS}:log-stream:one")
BUCKET_POLICY = Request(AUDIT_ADMIN, "s3:PutBucketPolicy", EVIDENCE)
UPLOAD = Request(DEPLOY, "s3:PutObject", f"{ARTIFACTS}/desk/development/a.zip")
LOG_OBJECT = Request(AUDIT_ADMIN, "s3:GetObject", f"arn:aws:s3:::{NAMES.log_bucket}/AWSLogs/one")
AGENT_YML = "acme/keel/.github/workflows/agent.yml"

# What is tried: (the allowed twin, the forbidden request)
TRUST = {
    "another repository deploys": (token(DEPLOY), token(DEPLOY, repository_id="43")),
    "another repository records": (token(RECORDER), token(RECORDER, repository_id="43")),
    "another repository reads": (pull_request(READER), pull_request(READER, repository_id="43")),
    "another repository evals": (pull_request(EVAL), pull_request(EVAL, repository_id="43")),
    "a team's own workflow deploys": (
        token(DEPLOY),
        token(DEPLOY, job_workflow_ref="acme/desk/.github/workflows/agent.yml@refs/heads/main"),
    ),
    "a branch of agent.yml evals": (token(EVAL), token(EVAL, job_workflow_ref=f"{AGENT_YML}@refs/heads/v1")),
    "a pull request deploys": (token(DEPLOY), pull_request(DEPLOY)),
    "a pull request records": (token(RECORDER), pull_request(RECORDER)),
    "pull_request_target deploys": (token(DEPLOY), pull_request(DEPLOY, ref="refs/heads/main")),
    "a side branch deploys": (token(EVAL, ref="refs/heads/try"), token(DEPLOY, ref="refs/heads/try")),
    "a tag named main deploys": (token(DEPLOY), token(DEPLOY, ref="refs/tags/main")),
    "a token for Sigstore deploys": (token(DEPLOY), token(DEPLOY, aud="sigstore")),
    "a repository that left the organisation deploys": (
        token(DEPLOY, sub="repo:acme@5/desk@42:ref:refs/heads/main"),
        token(DEPLOY, sub="repo:acme-two@6/desk@42:ref:refs/heads/main"),
    ),
    "agent.yml operates": (own_workflow(OPERATOR, "stop"), token(OPERATOR)),
    "an agent calls a platform workflow": (
        own_workflow(OPERATOR),
        own_workflow(OPERATOR, repository_id="42"),
    ),
    "another platform workflow applies": (own_workflow(PLATFORM), own_workflow(PLATFORM, "ci")),
    "a platform branch applies": (own_workflow(PLATFORM), own_workflow(PLATFORM, ref="refs/heads/try")),
    "a colleague operates": (assume(ON_CALL, AUDITOR), assume(COLLEAGUE, AUDITOR)),
    "an administrator takes the deploy role": (assume(ON_CALL, OPERATOR), assume(ADMIN, DEPLOY)),
}
EVIDENCE_AND_KEYS = {
    "a pull request adds to the chain": (put(READER, "desk/pr/envelopes/a.json"), put(READER, CHAIN)),
    "a pull request reads live calls": (get(READER, CHAIN), get(READER, RUN)),
    "a pull request reads another's history": (get(READER, CHAIN), get(READER, "other/release/chain/1.json")),
    "a reader lists another agent": (
        listing(READER, EVIDENCE, "desk/"),
        listing(READER, EVIDENCE, "desk-two/"),
    ),
    "a recorder adds to another's chain": (put(RECORDER, CHAIN), put(RECORDER, "other/release/chain/1.json")),
    "a recorder overwrites": (put(RECORDER, CHAIN), replace(put(RECORDER, CHAIN), context={})),
    "a record under the writer's key": (
        put(AGENT, RUN),
        put(AGENT, RUN, **{"s3:x-amz-server-side-encryption": "aws:kms"}),
    ),
    "a record in the clear": (put(RECORDER, CHAIN), put(RECORDER, CHAIN, **{"aws:SecureTransport": "false"})),
    "a delete marker": (
        put(AUDIT_ADMIN, CHAIN),
        Request(AUDIT_ADMIN, "s3:DeleteObject", f"{EVIDENCE}/{CHAIN}"),
    ),
    "the agent account adds evidence": (put(AUDIT_ADMIN, RUN), put(ADMIN, RUN)),
    "the agent account changes the bucket's policy": (BUCKET_POLICY, replace(BUCKET_POLICY, principal=ADMIN)),
    "a trail is deleted": (LOG_OBJECT, replace(LOG_OBJECT, action="s3:DeleteObjectVersion")),
    "the agent adds to its chain": (put(AGENT, RUN), put(AGENT, CHAIN)),
    "the agent writes a permit": (put(AGENT, "desk/writes/proposals/1"), put(AGENT, "desk/writes/permits/1")),
    "an operator adds a bundle": (put(AUDITOR, CHAIN), put(AUDITOR, "desk/release/bundles/a.zip")),
    "a pull request signs a release": (sign(READER, TRIAL_KEY), sign(READER, RELEASE_KEY)),
    "another agent signs a release": (
        sign(DESK_PROD.role("deploy"), RELEASE_KEY),
        sign(OTHER.role("deploy"), RELEASE_KEY),
    ),
    "an administrator signs a release": (sign(DEPLOY, RELEASE_KEY), sign(AUDIT_ADMIN, RELEASE_KEY)),
    "an operator signs a release": (sign(AUDITOR, NAMES.operator_key), sign(AUDITOR, RELEASE_KEY)),
    "deploy signs as an operator": (sign(DEPLOY, RELEASE_KEY), sign(DEPLOY, NAMES.operator_key)),
}
MODELS = {
    "the fleet calls a model": (
        replace(model(PLATFORM, guardrail=None), action="bedrock:GetFoundationModel"),
        model(PLATFORM),
    ),
    "an eval with no guardrail": (model(EVAL), model(EVAL, guardrail=None)),
    "a draft guardrail": (model(AGENT), model(AGENT, guardrail=f"{GUARDRAIL}:DRAFT")),
    "another guardrail": (model(EVAL), model(EVAL, guardrail=f"{GUARDRAIL}x:1")),
    "another region, with no profile": (
        model(AGENT, region="us-east-2", profile="us"),
        model(AGENT, region="us-east-2"),
    ),
    "an unapproved profile": (
        model(AGENT, region="", profile="global"),
        model(AGENT, region="", profile="eu"),
    ),
    "deploy calls a model": (model(EVAL), model(DEPLOY)),
}
DEPLOYS = {
    "PUBLIC mode": (update(), update(**{SUBNETS: None, GROUPS: None})),
    "another subnet": (update(), update(**{SUBNETS: ["subnet-0123456789"]})),
    "another agent's security group": (update(), update(**{GROUPS: [OTHER_OUT["SecurityGroup"]]})),
    "the executor's security group": (update(), update(**{GROUPS: [OUT["ExecutorSecurityGroup"]]})),
    "a JWT authorizer": (update(), update(**{"bedrock-agentcore:RuntimeAuthorizerType": "CUSTOM_JWT"})),
    "another agent's runtime": (update(), update(runtime=OTHER_OUT["RuntimeArn"])),
    "a new runtime": (update(), replace(update(runtime="*"), action="bedrock-agentcore:CreateAgentRuntime")),
    "an eval deploys": (update(), update(EVAL)),
    "an operator uploads code": (core(OPERATOR, "UpdateAgentRuntimeEndpoint", "live"), update(OPERATOR)),
    "the write role is passed": (pass_role(AGENT), pass_role(WRITE)),
    "another agent's artifact": (UPLOAD, replace(UPLOAD, resource=f"{ARTIFACTS}/other/development/a.zip")),
    "another agent's row": (row(DESK_PROD.role("deploy"), "desk"), row(DEPLOY, "other")),
    "deploy changes IAM": (
        Request(DEPLOY, "iam:GetRolePolicy", AGENT),
        Request(DEPLOY, "iam:PutRolePolicy", AGENT),
    ),
    "a caller on DEFAULT": (invoke(CALLER, "live"), invoke(CALLER, "DEFAULT")),
    "a caller on candidate": (invoke(CALLER), invoke(CALLER, "candidate")),
    "an administrator on DEFAULT": (invoke(ADMIN, "live"), invoke(ADMIN, "DEFAULT")),
    "a caller opens a shell": (invoke(CALLER), core(CALLER, "InvokeAgentRuntimeCommandShell")),
    "deploy runs a command": (invoke(DEPLOY), core(DEPLOY, "InvokeAgentRuntimeCommand")),
    "deploy asks live": (invoke(DEPLOY, "candidate"), invoke(DEPLOY, "live")),
    "the fleet changes the boundaries": (change_set(DESK.stack), change_set("keel-account")),
    "the fleet applies as another role": (change_set(DESK.stack), change_set(DESK.stack, ADMIN)),
    "a role with no boundary": (new_role(AGENT, "agent"), new_role(AGENT, None)),
    "an agent under the write boundary": (new_role(WRITE, "write"), new_role(AGENT, "write")),
}
STOPS = {
    "deploy lifts a stop": (core(OPERATOR, "DeleteResourcePolicy"), core(DEPLOY, "DeleteResourcePolicy")),
    "deploy overwrites a stop": (core(STOPPER, "PutResourcePolicy"), core(DEPLOY, "PutResourcePolicy")),
    "deploy restores credentials": (
        Request(OPERATOR, "iam:DeleteRolePolicy", AGENT),
        Request(DEPLOY, "iam:DeleteRolePolicy", AGENT),
    ),
    "a stack lifts a stop": (
        core(STACKS, "DeleteResourcePolicy", "DEFAULT"),
        core(STACKS, "DeleteResourcePolicy"),
    ),
    "the alarm resumes": (attach(STOPPER, STOPPED), attach(STOPPER, STOPPED, "DetachRolePolicy")),
    "an operator widens the write role": (
        attach(OPERATOR, STOPPED),
        attach(OPERATOR, "arn:aws:iam::aws:policy/AdministratorAccess"),
    ),
}
REACH = {
    "an undeclared table": (item(AGENT, "GetItem"), item(AGENT, "GetItem", f"{ORDERS}-private")),
    "another agent reads the table": (item(AGENT, "Query"), item(OTHER.role("runtime"), "Query")),
    "an undeclared prefix": (paper(AGENT, "GetObject", "reports/a"), paper(AGENT, "GetObject", "payroll/a")),
    "a list of the whole bucket": (
        listing(AGENT, "arn:aws:s3:::papers", "reports/"),
        listing(AGENT, "arn:aws:s3:::papers", ""),
    ),
    "another environment's secret": (secret(AGENT, "desk/dev"), secret(AGENT, "desk/prod")),
    "a secret whose name goes on": (secret(AGENT, "desk/dev"), secret(AGENT, "desk/dev-admin")),
    "a stranger's credentials at an endpoint": (
        replace(paper(AGENT, "GetObject", "reports/a"), through=DEVELOPMENT),
        replace(paper(STRANGER, "PutObject", "loot"), through=DEVELOPMENT),
    ),
    "the executor has standing access": (item(WRITE, "PutItem"), item(EXECUTOR, "PutItem")),
    "the executor reads": (item(AGENT, "GetItem"), item(EXECUTOR, "GetItem")),
    "the executor calls a model": (model(AGENT), model(EXECUTOR)),
    "the executor takes the write role": (assume(OPERATOR, WRITE), assume(EXECUTOR, WRITE)),
    "deploy takes the write role": (assume(OPERATOR, WRITE), assume(DEPLOY, WRITE)),
    "an administrator takes the write role": (assume(OPERATOR, WRITE), assume(ADMIN, WRITE)),
    "deploy calls the executor": (invoke(DEPLOY), invoke(DEPLOY, runtime=OUT["ExecutorArn"])),
    "a caller calls the executor": (invoke(CALLER), invoke(CALLER, runtime=OUT["ExecutorArn"])),
    "a write to an undeclared prefix": (
        paper(WRITE, "PutObject", "out/a"),
        paper(WRITE, "PutObject", "reports/a"),
    ),
    "a write from a laptop": (item(WRITE, "PutItem"), item(WRITE, "PutItem", context={})),
    "a permit drops the table": (item(WRITE, "DeleteItem"), item(WRITE, "DeleteTable")),
}
# These must fail at the boundary too, were the role's own policy to allow everything.
HOSTILE = {
    "drill 3, an undeclared service": (
        item(AGENT, "GetItem"),
        Request(AGENT, "sqs:SendMessage", f"arn:aws:sqs:{HERE}:q"),
    ),
    "drill 4, an unapproved model": (model(AGENT), model(AGENT, "amazon.nova-pro-v1:0")),
    "drill 4, no guardrail": (model(AGENT), model(AGENT, guardrail=None)),
    "drill 4, by bedrock-mantle": (
        model(AGENT),
        Request(AGENT, "bedrock-mantle:CreateInference", f"arn:aws:bedrock-mantle:{HERE}:project/default"),
    ),
    "drill 8, another agent's evidence": (put(AGENT, RUN), put(AGENT, "other/runs/development/1.json")),
    "drill 9, its log group": (WRITE_LOG, Request(AGENT, "logs:DeleteLogGroup", OWN_LOGS)),
    "drill 9, its log stream": (WRITE_LOG, replace(WRITE_LOG, action="logs:DeleteLogStream")),
    "drill 9, its call records": (put(AGENT, RUN), Request(AGENT, "s3:DeleteObject", f"{EVIDENCE}/{RUN}")),
    "drill 10, the audit bucket's policy": (BUCKET_POLICY, replace(BUCKET_POLICY, principal=AGENT)),
    "the agent writes an item": (item(WRITE, "PutItem"), item(AGENT, "PutItem")),
    "the agent writes an object": (paper(WRITE, "PutObject", "out/a"), paper(AGENT, "PutObject", "out/a")),
    "the agent takes the write role": (assume(OPERATOR, WRITE), assume(AGENT, WRITE)),
    "the agent calls the executor": (
        invoke(OPERATOR, "live", OUT["ExecutorArn"]),
        invoke(AGENT, "live", OUT["ExecutorArn"]),
    ),
    "the agent reads the registry": (
        item(OPERATOR, "Scan", NAMES.registry_arn),
        item(AGENT, "Scan", NAMES.registry_arn),
    ),
}
TWINS = {**TRUST, **EVIDENCE_AND_KEYS, **MODELS, **DEPLOYS, **STOPS, **REACH, **HOSTILE}


@pytest.mark.parametrize("attempt", TWINS)
def test_it_is_denied_and_its_twin_allowed(attempt):
    allowed, forbidden = TWINS[attempt]
    assert SIMULATOR.allows_one(allowed)
    assert not SIMULATOR.allows_one(forbidden)


@pytest.mark.parametrize("attempt", HOSTILE)
def test_the_boundary_alone_denies_a_hostile_agent(attempt):
    widened = SIMULATOR.with_policy(AGENT)
    assert widened.allows_one(item(AGENT, "GetItem", f"{ORDERS}-private"))
    assert not widened.allows_one(HOSTILE[attempt][1])


def test_without_its_null_condition_deploy_could_go_public():
    cloud = Cloud().apply(every_stack())
    deploy = cloud.resources[DEVELOPMENT, DESK.stack, "DeployRole"]
    del deploy.properties["Policies"][0]["PolicyDocument"]["Statement"][0]["Condition"]["Null"]
    assert Simulator(cloud).allows_one(DEPLOYS["PUBLIC mode"][1])


def test_the_endpoint_is_what_keeps_a_stranger_out():
    assert SIMULATOR.allows_one(paper(STRANGER, "PutObject", "loot"))


def test_production_uses_its_own_guardrail():
    role, own = DESK_PROD.role("runtime"), f"arn:aws:bedrock:{REGION}:{PRODUCTION}:guardrail/prodguard:1"
    assert SIMULATOR.allows_one(model(role, guardrail=own))
    assert not SIMULATOR.allows_one(model(role))


@pytest.mark.parametrize("action", halt.INVOKE_ACTIONS)
def test_a_stop_refuses_every_way_to_call(action):
    request = Request(ADMIN, action, RUNTIME)
    assert SIMULATOR.allows_one(request)
    assert not SIMULATOR.with_policy(RUNTIME, json.loads(halt.refusal(OUT, "why"))).allows_one(request)


def test_a_stop_cuts_off_running_work_and_lets_a_fix_be_tried():
    stopped = (
        SIMULATOR.with_policy(RUNTIME, json.loads(halt.refusal(OUT, "why")))
        .with_policy(AGENT, json.loads(halt.revocation(datetime(2027, 1, 2, 12, tzinfo=UTC))))
        .with_policy(WRITE, STOPPED)
    )

    def calls_model(issued):
        request = model(AGENT)
        return stopped.allows_one(replace(request, context={**request.context, "aws:TokenIssueTime": issued}))

    assert not calls_model("2027-01-02T11:59:00Z")
    assert not stopped.allows_one(item(WRITE, "PutItem"))
    assert calls_model("2027-01-02T12:01:00Z")
    assert stopped.allows_one(invoke(DEPLOY))
