"""Does for Keel's real templates what CloudFormation would: moto's own makes nothing."""

import re
from dataclasses import dataclass, field
from uuid import UUID

from keel_actions.core.digests import digest_of
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.platform_stacks import platform_stacks


def stacks_for(platform, enrolment, manifest):
    return [*platform_stacks(platform), *agent_stacks(platform, enrolment, manifest)]


def _invented(stack, name, kind, properties):
    """Ref and the attributes of a resource that nothing stands in for."""
    account, region = stack.account, stack.region
    seed = digest_of(f"{account}/{stack.name}/{name}".encode())
    match kind:
        case "AWS::IAM::Role":
            role = properties.get("RoleName", name)
            return {"Ref": role, "Arn": f"arn:aws:iam::{account}:role/{role}"}
        case "AWS::IAM::ManagedPolicy":
            return {"Ref": f"arn:aws:iam::{account}:policy/{properties['ManagedPolicyName']}"}
        case "AWS::S3::Bucket":
            return {"Ref": properties["BucketName"]}
        case "AWS::KMS::Key":
            return {
                "Ref": str(UUID(seed[:32])),
                "Arn": f"arn:aws:kms:{region}:{account}:key/{UUID(seed[:32])}",
            }
        case "AWS::SNS::Topic":
            return {"Ref": f"arn:aws:sns:{region}:{account}:{properties['TopicName']}"}
        case "AWS::Lambda::Url":
            return {"FunctionUrl": f"https://{seed[:32]}.lambda-url.example/"}
        case "AWS::BedrockAgentCore::Runtime":
            runtime = f"{properties['AgentRuntimeName']}-{seed[:10]}"
            arn = f"arn:aws:bedrock-agentcore:{region}:{account}:runtime/{runtime}"
            return {"Ref": runtime, "AgentRuntimeId": runtime, "AgentRuntimeArn": arn}
        case "AWS::Bedrock::Guardrail" | "AWS::Bedrock::GuardrailVersion":
            return {"Ref": seed[:12], "GuardrailId": seed[:12], "Version": "1"}
    prefix = {"AWS::EC2::SecurityGroup": "sg", "AWS::EC2::Subnet": "subnet", "AWS::EC2::VPC": "vpc"}.get(
        kind, "id"
    )
    made = f"{prefix}-{seed[:17]}"
    return {"Ref": made, "GroupId": made, "Arn": made, "DnsEntries": [f"Z{seed[:8]}:{made}.example"]}


@dataclass
class Resource:
    account: str
    stack: str
    name: str
    kind: str
    properties: dict
    attributes: dict


@dataclass
class Cloud:
    """The stacks with every reference resolved. `make(resource)` may give a resource's real attributes."""

    make: object = None
    resources: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    exports: dict = field(default_factory=dict)

    def apply(self, stacks):
        for stack in stacks:
            _Making(self, stack).finish()
        return self

    def of_kind(self, kind):
        return [resource for resource in self.resources.values() if resource.kind == kind]


class _Making:
    def __init__(self, cloud, stack):
        self.cloud, self.stack = cloud, stack
        own = [key for key in cloud.resources if key[:2] == (stack.account, stack.name)]
        self.earlier = {key: cloud.resources.pop(key) for key in own}

    def attributes(self, name):
        cloud, stack = self.cloud, self.stack
        if name in stack.template.get("Parameters", {}):
            return {"Ref": f"pl-{digest_of(name.encode())[:8]}"}
        key = (stack.account, stack.name, name)
        if key not in cloud.resources:
            declared = stack.template["Resources"][name]
            first = declared.get("DependsOn", [])
            for other in [first] if isinstance(first, str) else first:
                self.attributes(other)
            kind, properties = declared["Type"], self.resolve(declared["Properties"])
            made = Resource(*key, kind, properties, _invented(stack, name, kind, properties))
            if key in self.earlier:
                made.attributes = self.earlier[key].attributes
            elif kind == "AWS::Bedrock::GuardrailVersion":
                before = [each for each in cloud.of_kind(kind) if each.account == stack.account]
                made.attributes["Version"] = str(len(before) + 1)
            elif cloud.make:
                made.attributes |= cloud.make(made) or {}
            cloud.resources[key] = made
        return cloud.resources[key].attributes

    def resolve(self, node):
        match node:
            case {"Ref": name}:
                return self.attributes(name)["Ref"]
            case {"Fn::GetAtt": [name, attribute]}:
                return self.attributes(name)[attribute]
            case {"Fn::ImportValue": name}:
                return self.cloud.exports[self.stack.account, name]
            case {"Fn::Sub": text}:
                return re.sub(r"\$\{(\w+)\.(\w+)\}", lambda found: self.attributes(found[1])[found[2]], text)
            case {"Fn::Join": [glue, items]}:
                return glue.join(self.resolve(items))
            case {"Fn::Split": [glue, text]}:
                return self.resolve(text).split(glue)
            case {"Fn::Select": [index, items]}:
                return self.resolve(items)[index]
            case dict():
                return {key: self.resolve(value) for key, value in node.items()}
            case list():
                return [self.resolve(item) for item in node]
        return node

    def finish(self):
        account, template = self.stack.account, self.stack.template
        for name in template["Resources"]:
            self.attributes(name)
        outputs = self.resolve(template["Outputs"])
        self.cloud.outputs[account, self.stack.name] = {name: each["Value"] for name, each in outputs.items()}
        for output in outputs.values():
            if "Export" in output:
                self.cloud.exports[account, output["Export"]["Name"]] = output["Value"]
