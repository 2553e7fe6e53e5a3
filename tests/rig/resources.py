"""Answers about resources that the rig does not make, from the applied templates."""

import json
from datetime import UTC, datetime

from tests.rig.wire import AwsError


class Resources:
    def __init__(self, rig):
        self._cloud = rig.cloud
        # The alarm subscriptions whose mail was confirmed, as (account, address).
        self._confirmed = set()
        rig.aws.handle("bedrock", "GetGuardrail", self._guardrail)
        rig.aws.handle("bedrock", "GetFoundationModel", self._model)
        rig.aws.guards.append(self._refuse_unpublished)
        rig.aws.handle("logs", "FilterLogEvents", self._logs)
        rig.aws.handle("cloudtrail", "GetTrailStatus", self._trail)
        rig.aws.handle("sns", "ListSubscriptionsByTopic", self._subscriptions)
        # moto would enforce a policy that it held, and its conditional Deny always fires.
        rig.aws.handle("s3", "GetBucketPolicy", self._bucket_policy)

    def _in_account(self, call, kind):
        return [each for each in self._cloud.of_kind(kind) if each.account == call.account]

    def confirm_mail(self):
        subscriptions = self._cloud.of_kind("AWS::SNS::Subscription")
        self._confirmed = {(each.account, each.properties["Endpoint"]) for each in subscriptions}
        return self._confirmed

    def _subscriptions(self, call):
        addresses = (each.properties["Endpoint"] for each in self._in_account(call, "AWS::SNS::Subscription"))
        arns = (
            f"{call.params['TopicArn']}:1"
            if (call.account, each) in self._confirmed
            else "PendingConfirmation"
            for each in addresses
        )
        return {"Subscriptions": [{"SubscriptionArn": arn} for arn in arns]}

    def _trail(self, call):
        return {"IsLogging": bool(self._in_account(call, "AWS::CloudTrail::Trail"))}

    def _bucket_policy(self, call):
        for each in self._in_account(call, "AWS::S3::BucketPolicy"):
            if each.properties["Bucket"] == call.params["Bucket"]:
                return {"Policy": json.dumps(each.properties["PolicyDocument"])}
        raise AwsError("NoSuchBucketPolicy", "The bucket has no policy.", 404)

    def _refuse_unpublished(self, call):
        if not (
            named := call.params if call.operation == "GetGuardrail" else call.params.get("guardrailConfig")
        ):
            return
        published = [
            (each.properties["GuardrailIdentifier"], each.attributes["Version"])
            for each in self._in_account(call, "AWS::Bedrock::GuardrailVersion")
        ]
        if (named["guardrailIdentifier"].rpartition("/")[2], named["guardrailVersion"]) not in published:
            raise AwsError("ResourceNotFoundException", "No such guardrail.", 404)

    def _guardrail(self, call):
        name, now = call.params["guardrailIdentifier"].rpartition("/")[2], datetime.now(UTC)
        arn = f"arn:aws:bedrock:{call.region}:{call.account}:guardrail/{name}"
        texts = dict.fromkeys(("name", "blockedInputMessaging", "blockedOutputsMessaging"), "baseline")
        known = {
            "guardrailArn": arn,
            "guardrailId": name,
            "version": call.params["guardrailVersion"],
        }
        return {**texts, **known, "status": "READY", "createdAt": now, "updatedAt": now}

    def _logs(self, call):
        raise AwsError("ResourceNotFoundException", "The rig keeps no logs.", 400)

    def _model(self, call):
        model = call.params["modelIdentifier"]
        arn = f"arn:aws:bedrock:{call.region}::foundation-model/{model}"
        return {"modelDetails": {"modelArn": arn, "modelId": model, "modelLifecycle": {"status": "ACTIVE"}}}
