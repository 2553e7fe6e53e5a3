import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from keel_actions.core.findings import KeelError
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.platform_stacks import platform_stacks
from keel_actions.infra.stack import logical_id
from keel_actions.infra.template import fill
from keel_actions.targets.aws.names import Names, Place, reach_digest
from tests.rig.iam_stacks import Cloud, stacks_for
from tests.support.cli import keel
from tests.support.organisation import (
    AUDIT,
    DEVELOPMENT,
    MODEL,
    PRODUCTION,
    REACH,
    REGION,
    enrolment,
    every_stack,
    manifest,
    platform,
)

DESK = Names(platform()).place("desk", "development")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Every template, with its optional parts in and out."""
    bare = platform(
        {"on_alarm": "notify", "repository_id": None, "endpoints": {}, "existing_oidc_providers": AUDIT}
    )
    stacks = [
        *(stack for stack in every_stack() if stack.account != PRODUCTION and "other" not in stack.name),
        *(
            stack
            for stack in platform_stacks(bare)[:6]
            if stack.name in ("keel-access", "keel-network", "keel-watch")
        ),
        agent_stacks(platform(stage="eval"), enrolment(), None)[0],
        agent_stacks(platform(), enrolment(), manifest(rollout="retired"))[2],
    ]
    return [stack.write(tmp_path_factory.mktemp("stack")) for stack in stacks]


def cloud_of(**fields):
    return Cloud().apply(stacks_for(platform(), enrolment(), manifest(**fields)))


def reached(cloud, group="RuntimeGroup"):
    endpoints = {
        cloud.exports[DEVELOPMENT, f"keel-endpoint-{logical_id(name)}"]: name
        for name in platform().aws.all_endpoints
    }
    rules = cloud.resources[DEVELOPMENT, DESK.stack, group].properties["SecurityGroupEgress"]
    return {
        endpoints[rule.get("DestinationPrefixListId") or rule["DestinationSecurityGroupId"]] for rule in rules
    }


def refusal(*arguments, make=agent_stacks):
    with pytest.raises(KeelError) as caught:
        make(*arguments)
    return str(caught.value)


def test_cfn_lint_is_clean(samples):
    command = [Path(sys.executable).with_name("cfn-lint"), "--regions", REGION, "--", *samples]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_the_stacks_pass_the_baselines_at_production(samples, tmp_path):
    assert keel("baseline", *samples, "--tier", "production", "--json", cwd=tmp_path).ok().findings == []


def test_everything_fits_what_aws_takes():
    longest = enrolment("a" * 30)
    stacks = stacks_for(platform(), longest, manifest(name=longest.name, **REACH))
    cloud = Cloud().apply(stacks)

    def size(document):
        return len(json.dumps(document, separators=(",", ":")))

    assert max(len(stack.body) for stack in stacks) <= 51_200
    assert (
        max(size(each.properties["PolicyDocument"]) for each in cloud.of_kind("AWS::IAM::ManagedPolicy"))
        <= 6144
    )
    for role in cloud.of_kind("AWS::IAM::Role"):
        assert len(role.properties.get("RoleName", "")) <= 64
        assert sum(size(each["PolicyDocument"]) for each in role.properties.get("Policies", ())) <= 10_240
    # cfn-lint lets a hyphen through.
    for runtime in cloud.of_kind("AWS::BedrockAgentCore::Runtime"):
        assert re.fullmatch("[a-zA-Z][a-zA-Z0-9_]{0,47}", runtime.properties["AgentRuntimeName"])


def test_names_that_join_alike_stay_apart():
    assert Place("a-b", "c", AUDIT, "r").stem != Place("a", "b-c", AUDIT, "r").stem


def test_an_agent_reaches_the_endpoints_that_it_declares_and_no_other():
    base = {"s3", "logs", "bedrock-runtime"}
    assert reached(cloud_of()) == base
    assert reached(cloud_of(endpoint_allowlist=["sqs"])) == {*base, "sqs"}
    full = cloud_of(**REACH)
    assert reached(full) == {*base, "dynamodb", "secretsmanager", "orders"}
    assert reached(full, "ExecutorGroup") == {"s3", "logs", "dynamodb", "pager"}


def test_only_write_access_brings_an_executor():
    added = (
        cloud_of(**REACH).outputs[DEVELOPMENT, DESK.stack].keys()
        - cloud_of().outputs[DEVELOPMENT, DESK.stack]
    )
    assert added == {"ExecutorId", "ExecutorArn", "ExecutorRoleArn", "ExecutorSecurityGroup", "WriteRoleArn"}


def test_an_environment_that_the_manifest_leaves_out_gets_no_reach():
    cloud, production = (
        cloud_of(environments=["development"], **REACH),
        Names(platform()).place("desk", "production"),
    )
    assert cloud.outputs[PRODUCTION, production.stack]["ReachDigest"] == reach_digest(None, "production")
    assert cloud.outputs[DEVELOPMENT, DESK.stack]["ReachDigest"] != reach_digest(None, "development")


def test_the_reach_digest_follows_reach_alone():
    def digest(**fields):
        return reach_digest(manifest(**fields), "development")

    assert digest(version="2", env={"A": "b"}, secrets={"T": {"production": "p"}}) == digest()
    assert digest(endpoint_allowlist=["s3", "sqs"]) == digest(endpoint_allowlist=["sqs", "s3", "sqs"])
    changes = [
        {},
        {"secrets": {"T": "t"}},
        *({"access": {way: {"s3": "papers"}}} for way in ("read", "write")),
    ]
    assert len({digest(**change) for change in changes}) == len(changes)


def test_a_change_of_reach_leaves_the_runtime_resource_alone():
    """Else CloudFormation would publish the placeholder as the newest version."""
    before, after = (agent_stacks(platform(), enrolment(), each)[2] for each in (None, manifest(**REACH)))
    assert before.template["Resources"]["Runtime"] == after.template["Resources"]["Runtime"]


def test_a_retired_agent_keeps_its_keys_and_loses_its_runtime():
    cloud = cloud_of(rollout="retired")
    assert not cloud.of_kind("AWS::BedrockAgentCore::Runtime")
    assert "SigningKeyArn" in cloud.outputs[AUDIT, "keel-evidence-desk"]


def test_every_packet_has_a_route_and_none_leads_out():
    cloud = cloud_of()
    kinds = {resource.kind for resource in cloud.resources.values()}
    assert not kinds & {"AWS::EC2::InternetGateway", "AWS::EC2::EgressOnlyInternetGateway", "AWS::EC2::EIP"}
    network = {
        key[2]: each for key, each in cloud.resources.items() if key[:2] == (DEVELOPMENT, "keel-network")
    }
    route, dead_end = network["RouteToDeadEnd"].properties, network["DeadEnd"]
    assert (route["DestinationCidrBlock"], route["NatGatewayId"]) == ("0.0.0.0/0", dead_end.attributes["Ref"])
    assert dead_end.properties["ConnectivityType"] == "private"
    routed = {
        each.properties["SubnetId"]
        for each in network.values()
        if each.kind.endswith("RouteTableAssociation")
    }
    assert routed == set(cloud.outputs[DEVELOPMENT, DESK.stack]["Subnets"].split(","))
    assert network["RejectedFlows"].properties["TrafficType"] == "REJECT"


def test_only_the_endpoints_names_resolve():
    resources = platform_stacks(
        platform({"endpoints": {}, "region": "us-west-2"}, models={"id": MODEL, "regions": "us-west-2"})
    )[4].template["Resources"]
    hosts = ("*.s3", "bedrock-runtime", "logs", "s3")
    assert resources["KnownNames"]["Properties"]["Domains"] == [
        f"{host}.us-west-2.amazonaws.com" for host in hosts
    ]
    last = resources["DnsRules"]["Properties"]["FirewallRules"][-1]
    assert (last["Action"], resources[last["FirewallDomainListId"]["Ref"]]["Properties"]) == (
        "BLOCK",
        {"Domains": ["*"]},
    )


def test_stage_eval_pays_for_no_network():
    names = [stack.name for stack in stacks_for(platform(stage="eval"), enrolment(), manifest())]
    assert names == [
        "keel-access",
        "keel-audit",
        "keel-access",
        "keel-account",
        "keel-evidence-desk",
        "keel-eval-desk",
    ]


def test_a_rendered_account_id_keeps_its_leading_zero(tmp_path):
    stack = platform_stacks(platform({"audit_account": "012345678901"}))[1]
    assert "aws:SourceAccount: '012345678901'" in stack.write(tmp_path).read_text()


def test_a_value_is_never_read_as_a_template():
    values = dict.fromkeys(("account", "any_ref_trust"), "x") | {"agent": "<account>"}
    assert fill("eval", values)["Resources"]["Eval"]["Properties"]["RoleName"] == "keel-eval-<account>"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"endpoint_allowlist": ["ses"]}, "no endpoint ses"),
        ({"access": {"read": {"http": "https://orders.example.com:8443"}}}, "host and port"),
        ({"access": {"read": {"http": "https://orders.example.com:99999"}}}, "host and port"),
        ({"access": {"write": {"dynamodb": "keel-registry"}}}, "are the platform's"),
        ({"access": {"read": {"dynamodb": [f"table-{number}" for number in range(100)]}}}, "a role holds"),
        ({"model": {"id": MODEL, "region": "us-west-2"}}, "cannot reach a model"),
        ({"environments": ["staging"]}, "not enrolled"),
        ({"name": "other"}, "not of desk"),
    ],
)
def test_what_cannot_be_given_is_refused(fields, cause):
    assert cause in refusal(platform(), enrolment(), manifest(**fields))


def test_no_role_is_made_for_a_repository_known_only_by_name():
    assert "no repository id" in refusal(platform(), enrolment(repository_id=None), None)


@pytest.mark.parametrize(
    ("aws", "cause"),
    [
        ({"audit_account": DEVELOPMENT}, "could change the evidence"),
        ({"operators": []}, "Nobody could stop"),
        ({"endpoints": {f"service-{number}": {} for number in range(60)}}, "CloudFormation takes"),
        ({"region": "eu-west-1"}, "which zones"),
        ({"region": "us-west-2"}, "No approved model"),
    ],
)
def test_a_platform_that_cannot_keep_its_promises_is_refused(aws, cause):
    assert cause in refusal(platform(aws), make=platform_stacks)
