"""The emergency stop on AWS, for `keel stop` and for the alarm alike.

The alarm's function is this file, inlined in its template, so it imports nothing from Keel.
`outputs` are those of the agent's stack; `iam` and `control` are boto3 clients.
"""

import base64
import gzip
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import boto3

INVOKE_ACTIONS = [
    f"bedrock-agentcore:InvokeAgentRuntime{kind}"
    for kind in (
        "",
        "ForUser",
        "Command",
        "CommandShell",
        "WithWebSocketStream",
        "WithWebSocketStreamForUser",
    )
]


def _runtimes(outputs: Mapping[str, str]) -> list[str]:
    return [outputs[name] for name in ("RuntimeArn", "ExecutorArn") if name in outputs]


def _attachments(outputs: Mapping[str, str]) -> Iterator[dict[str, str]]:
    for name in ("RuntimeRoleArn", "WriteRoleArn"):
        if name in outputs:
            prefix, role = outputs[name].split(":role/")
            yield {"RoleName": role, "PolicyArn": f"{prefix}:policy/keel-stopped"}


def refusal(runtime: str) -> str:
    denial = {"Effect": "Deny", "Principal": "*", "Action": INVOKE_ACTIONS, "Resource": runtime}
    return json.dumps({"Version": "2012-10-17", "Statement": [denial]})


def stop(iam: Any, control: Any, outputs: Mapping[str, str]) -> None:
    """Sessions cannot be listed, so running work is cut off by taking all that its role may do."""
    steps: list[Callable[[], object]] = [
        *(partial(iam.attach_role_policy, **attachment) for attachment in _attachments(outputs)),
        *(
            partial(control.put_resource_policy, resourceArn=arn, policy=refusal(arn))
            for arn in _runtimes(outputs)
        ),
    ]
    failures = []
    for step in steps:
        # One service being down must not keep the other from stopping what it can.
        try:
            step()
        except Exception as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def resume(iam: Any, control: Any, outputs: Mapping[str, str]) -> None:
    for attachment in _attachments(outputs):
        with suppress(iam.exceptions.NoSuchEntityException):
            iam.detach_role_policy(**attachment)
    for arn in _runtimes(outputs):
        with suppress(control.exceptions.ResourceNotFoundException):
            control.delete_resource_policy(resourceArn=arn)


def marks(iam: Any, control: Any, outputs: Mapping[str, str]) -> list[bool]:
    """Which parts of a stop are in place: all after a stop, none after a resume."""
    found = []
    for attachment in _attachments(outputs):
        attached = iam.list_attached_role_policies(RoleName=attachment["RoleName"])["AttachedPolicies"]
        found.append(any(policy["PolicyArn"] == attachment["PolicyArn"] for policy in attached))
    for arn in _runtimes(outputs):
        try:
            found.append('"Deny"' in control.get_resource_policy(resourceArn=arn).get("policy", ""))
        except control.exceptions.ResourceNotFoundException:
            found.append(False)
    return found


def _stems(batch: Mapping[str, Any], client: Callable[[str], Any]) -> set[str]:
    """Whose stacks the log lines concern: a refused call names the role, a rejected flow the interface."""
    lines = [event["message"] for event in batch["logEvents"]]
    if batch["logGroup"] == "/keel/trail":
        issuers = (json.loads(line)["userIdentity"]["sessionContext"]["sessionIssuer"] for line in lines)
        owners = {issuer["userName"] for issuer in issuers}
    else:
        wanted = {"Name": "network-interface-id", "Values": sorted({line.split()[0] for line in lines})}
        interfaces = client("ec2").describe_network_interfaces(Filters=[wanted])["NetworkInterfaces"]
        owners = {group["GroupName"] for interface in interfaces for group in interface["Groups"]}
    return {name.split("-", 2)[2] for name in owners if name.startswith(("keel-runtime-", "keel-executor-"))}


def on_refusal(event: Any, _context: object, client: Callable[[Any], Any] = boto3.client) -> None:
    """Lambda's entry point, for a batch of the log lines that raise the alarms."""
    batch = json.loads(gzip.decompress(base64.b64decode(event["awslogs"]["data"])))
    if batch["messageType"] != "DATA_MESSAGE":
        return
    iam, control = client("iam"), client("bedrock-agentcore-control")
    for stem in sorted(_stems(batch, client)):
        (stack,) = client("cloudformation").describe_stacks(StackName=f"keel-agent-{stem}")["Stacks"]
        outputs = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
        if not all(marks(iam, control, outputs)):
            stop(iam, control, outputs)
            client("sns").publish(
                TopicArn=os.environ["TOPIC"],
                Message=f"Keel stopped {outputs['Agent']} in {outputs['Environment']}, "
                f"for a refusal in the log group {batch['logGroup']}. `keel resume` lifts the stop.",
            )
