"""The emergency stop on AWS, for `keel stop` and for the alarm alike.

The alarm's function is this file, inlined in its template, so it imports nothing from Keel.
`outputs` are those of the agent's stack; `iam` and `control` are boto3 clients.
"""

import base64
import gzip
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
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


_SID = "KeelStop"
_REVOCATION = "keel-stop"
_HALF_STOPPED = "A stop is half in place: running work was cut off, and new calls are not refused."


def _denial(**statement: object) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Deny", **statement}]})


def _runtime_role(outputs: Mapping[str, str]) -> dict[str, str]:
    return {"RoleName": outputs["RuntimeRoleArn"].rpartition("/")[2], "PolicyName": _REVOCATION}


def _write_role(outputs: Mapping[str, str]) -> dict[str, str]:
    prefix, role = outputs["WriteRoleArn"].split(":role/")
    return {"RoleName": role, "PolicyArn": f"{prefix}:policy/keel-stopped"}


def refusal(outputs: Mapping[str, str], note: str) -> str:
    """The runtime's policy. It spares the deploy role, which can ask `candidate` only, so a fix can ship."""
    return _denial(
        # A Sid takes letters and digits only.
        Sid=_SID + note.encode(errors="replace").hex(),
        Principal="*",
        Action=INVOKE_ACTIONS,
        Resource=outputs["RuntimeArn"],
        Condition={"ArnNotEquals": {"aws:PrincipalArn": outputs["DeployRoleArn"]}},
    )


def revocation(now: datetime) -> str:
    """Sessions cannot be listed, so running work is cut off by voiding the credentials that it holds."""
    issued = {"DateLessThanEquals": {"aws:TokenIssueTime": now.strftime("%Y-%m-%dT%H:%M:%SZ")}}
    return _denial(Action="*", Resource="*", Condition=issued)


def stop(iam: Any, control: Any, outputs: Mapping[str, str], note: str) -> None:
    steps: list[Callable[[], object]] = [
        lambda: control.put_resource_policy(resourceArn=outputs["RuntimeArn"], policy=refusal(outputs, note)),
        lambda: iam.put_role_policy(**_runtime_role(outputs), PolicyDocument=revocation(datetime.now(UTC))),
    ]
    if "WriteRoleArn" in outputs:
        steps.append(lambda: iam.attach_role_policy(**_write_role(outputs)))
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
    """The runtime's policy goes last, so that a resume that dies half way still reads as stopped."""
    with suppress(iam.exceptions.NoSuchEntityException):
        iam.delete_role_policy(**_runtime_role(outputs))
    if "WriteRoleArn" in outputs:
        with suppress(iam.exceptions.NoSuchEntityException):
            iam.detach_role_policy(**_write_role(outputs))
    if "RuntimeArn" in outputs:
        with suppress(control.exceptions.ResourceNotFoundException):
            control.delete_resource_policy(resourceArn=outputs["RuntimeArn"])


def stopped(iam: Any, control: Any, outputs: Mapping[str, str]) -> str | None:
    """The stop's note, or None if no part of a stop is in place. A retired agent has only its roles."""
    if "RuntimeArn" in outputs:
        with suppress(control.exceptions.ResourceNotFoundException):
            policy = control.get_resource_policy(resourceArn=outputs["RuntimeArn"]).get("policy", "")
            if found := re.search(f'"{_SID}((?:[0-9a-f]{{2}})*)"', policy):
                return bytes.fromhex(found[1]).decode(errors="replace")
    with suppress(iam.exceptions.NoSuchEntityException):
        iam.get_role_policy(**_runtime_role(outputs))
        return _HALF_STOPPED
    return None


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
        note = stopped(iam, control, outputs)
        if note in (None, _HALF_STOPPED):
            note = f"The alarm, for a refusal in the log group {batch['logGroup']}."
            stop(iam, control, outputs, note)
            message = f"{outputs['Agent']} is stopped in {outputs['Environment']}. {note}"
            client("sns").publish(TopicArn=os.environ["TOPIC"], Message=message)
