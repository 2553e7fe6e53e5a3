"""CloudFormation's change sets on the rig. Executing one resolves the real template, and makes nothing."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from keel_actions.infra.stack import Stack
from tests.rig.iam_stacks import Cloud
from tests.rig.server import Response
from tests.rig.wire import AwsError

_PAGE = 10


class CloudFormation:
    """`refusals` and `failures` give, by stack name, why its next change set or its next change fails."""

    def __init__(self, rig):
        self.rig, self.cloud = rig, Cloud()
        self.templates, self.statuses, self.change_sets, self.events = {}, {}, {}, {}
        self.refusals, self.failures = {}, {}
        # The rig's wire format does not cover EC2, so its replies are written out here.
        self.ec2 = {
            "DescribePrefixLists": "<prefixListSet><item><prefixListId>pl-01</prefixListId></item>"
            "</prefixListSet>",
            "DescribeInternetGateways": "<internetGatewaySet/>",
            "DescribeRouteTables": "<routeTableSet/>",
        }
        self._others, rig.aws.respond = rig.aws.respond, self._respond
        handlers = {
            "CreateChangeSet": self._create,
            "DescribeChangeSet": self._describe_change_set,
            "ExecuteChangeSet": self._execute,
            "DeleteChangeSet": self._delete,
            "DescribeStacks": self._describe,
            "DescribeStackEvents": lambda call: {"StackEvents": self.events[self._key(call)][::-1]},
        }
        for operation, handler in handlers.items():
            rig.aws.handle("cloudformation", operation, handler)

    def _respond(self, request):
        if "/ec2/aws4_request" not in request.headers.get("Authorization", ""):
            return self._others(request)
        reply = self.ec2[dict(parse_qsl(request.body.decode()))["Action"]]
        return Response(200, f"<Response>{reply}</Response>".encode())

    def _key(self, call):
        return call.account, call.params["StackName"]

    def _event(self, key, resource, status, reason):
        known = {"StackId": key[1], "StackName": key[1], "EventId": "1", "Timestamp": datetime.now(UTC)}
        event = {"LogicalResourceId": resource, "ResourceStatus": status, "ResourceStatusReason": reason}
        self.events.setdefault(key, []).append({**known, **event})

    def _describe(self, call):
        key = self._key(call)
        if key not in self.statuses:
            raise AwsError("ValidationError", f"Stack with id {key[1]} does not exist")
        # Each status is seen once, and the last stays.
        status = self.statuses[key].pop(0) if len(self.statuses[key]) > 1 else self.statuses[key][0]
        outputs = [
            {"OutputKey": name, "OutputValue": value}
            for name, value in self.cloud.outputs.get(key, {}).items()
        ]
        stack = {
            "StackName": key[1],
            "CreationTime": datetime.now(UTC),
            "StackStatus": status,
            "Outputs": outputs,
        }
        return {"Stacks": [stack]}

    def _create(self, call):
        key, params = self._key(call), call.params
        template = json.loads(params["TemplateBody"])
        status = self.statuses.setdefault(key, ["REVIEW_IN_PROGRESS"])[-1]
        if (params["ChangeSetType"] == "CREATE") != (
            status == "REVIEW_IN_PROGRESS"
        ) or status == "ROLLBACK_COMPLETE":
            raise AwsError("ValidationError", f"Stack {key[1]} is in {status} state")
        if "CAPABILITY_NAMED_IAM" not in params["Capabilities"]:
            raise AwsError("InsufficientCapabilitiesException")
        given = {each["ParameterKey"] for each in params.get("Parameters") or ()}
        if given != template.get("Parameters", {}).keys():
            raise AwsError("ValidationError", "Parameters must have values")
        old, new = self.templates.get(key, {"Resources": {}})["Resources"], template["Resources"]
        changes = [
            {
                "Action": "Add" if name not in old else "Modify" if name in new else "Remove",
                "LogicalResourceId": name,
                "ResourceType": resource["Type"],
            }
            for name, resource in (old | new).items()
            if old.get(name) != new.get(name)
        ]
        refusal = self.refusals.pop(key[1], None)
        self.change_sets[params["ChangeSetName"]] = {
            "template": template,
            "changes": changes,
            "refusal": refusal,
            "looks": 0,
        }
        return {}

    def _describe_change_set(self, call):
        found = self.change_sets.get(call.params["ChangeSetName"])
        if found is None:
            raise AwsError("ChangeSetNotFound", "No such change set", 404)
        found["looks"] += 1
        if found["looks"] == 1:
            return {"Status": "CREATE_IN_PROGRESS", "ExecutionStatus": "UNAVAILABLE"}
        if found["refusal"]:
            return {"Status": "FAILED", "ExecutionStatus": "UNAVAILABLE", "StatusReason": found["refusal"]}
        start = int(call.params.get("NextToken", 0))
        return {
            "Status": "CREATE_COMPLETE",
            "ExecutionStatus": "AVAILABLE",
            "Changes": [{"ResourceChange": each} for each in found["changes"][start : start + _PAGE]],
            **({"NextToken": str(start + _PAGE)} if start + _PAGE < len(found["changes"]) else {}),
        }

    def _delete(self, call):
        del self.change_sets[call.params["ChangeSetName"]]
        return {}

    def _execute(self, call):
        key, template = self._key(call), self.change_sets.pop(call.params["ChangeSetName"])["template"]
        verb = "UPDATE" if key in self.templates else "CREATE"
        self._event(key, key[1], f"{verb}_IN_PROGRESS", "User Initiated")
        if reason := self.failures.pop(key[1], None):
            self._event(key, next(iter(template["Resources"])), f"{verb}_FAILED", reason)
            self._event(key, "Later", f"{verb}_FAILED", "Resource creation cancelled")
            end = "UPDATE_ROLLBACK_COMPLETE" if verb == "UPDATE" else "ROLLBACK_COMPLETE"
        else:
            self.cloud.apply([Stack(key[1], key[0], call.region, None, template)])
            self.templates[key], end = template, f"{verb}_COMPLETE"
        self.statuses[key] = [f"{verb}_IN_PROGRESS", end]
        return {}
