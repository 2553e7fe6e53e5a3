"""A made-up organisation with three accounts, and an agent that uses every kind of reach."""

from keel_actions.agent.manifest import Manifest
from keel_actions.fleet.inventory import Enrolment
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.platform_stacks import platform_stacks
from keel_actions.policy.platform import Platform

AUDIT, DEVELOPMENT, PRODUCTION = "999999999999", "111111111111", "222222222222"
REGION = "us-east-1"
MODEL = "anthropic.claude-haiku-4-5-20251001-v1:0"
ON_CALL = f"arn:aws:iam::{DEVELOPMENT}:role/on-call"

AWS = {
    "region": REGION,
    "audit_account": AUDIT,
    "repository_id": "7",
    "operators": [ON_CALL],
    "alarm_emails": ["on-call@example.com"],
    "on_alarm": "stop",
    "guardrail_ids": {PRODUCTION: {"devguard": "prodguard"}},
    "endpoints": {
        "dynamodb": {},
        "secretsmanager": {},
        "sqs": {},
        "orders": {"service": "com.amazonaws.vpce.us-east-1.vpce-svc-01", "hosts": ["orders.example.com"]},
        "pager": {"service": "com.amazonaws.vpce.us-east-1.vpce-svc-02", "hosts": ["pager.example.com"]},
    },
}
PLATFORM = {
    "repository": "acme/keel",
    "stage": "ship",
    "environments": {
        "development": {"tier": "development", "account": DEVELOPMENT},
        "production": {"tier": "production", "account": PRODUCTION},
    },
    "models": [{"id": MODEL, "regions": [REGION], "profiles": [f"us.{MODEL}", f"global.{MODEL}"]}],
    "guardrails": [{"id": "devguard", "version": "1"}],
    "aws": AWS,
}
PLAIN = {
    "name": "desk",
    "version": "1",
    "model": {"id": MODEL, "region": REGION},
    "guardrail": {"id": "devguard", "version": "1"},
    "seats": {},
    "environments": ["development", "production"],
}
REACH = {
    "access": {
        "read": {"dynamodb": ["orders"], "s3": ["papers/reports"], "http": ["https://orders.example.com/v1"]},
        "write": {"dynamodb": ["orders"], "s3": ["papers/out/"], "http": ["https://pager.example.com"]},
    },
    "secrets": {"TOKEN": {"development": "desk/dev", "production": "desk/prod"}},
}


def platform(aws=None, **changes):
    return Platform.model_validate({**PLATFORM, "aws": {**AWS, **(aws or {})}, **changes})


def manifest(**changes):
    return Manifest.model_validate({**PLAIN, **changes})


def enrolment(name="desk", repository_id="42", **changes):
    fields = {"repository": f"acme/{name}", "environments": PLAIN["environments"], "security_holder": "lena"}
    return Enrolment(name=name, repository_id=repository_id, **{**fields, **changes})


def every_stack():
    """The platform, `desk` with all its reach, and `other` with none."""
    policy = platform()
    return [
        *platform_stacks(policy),
        *agent_stacks(policy, enrolment(), manifest(**REACH)),
        *agent_stacks(policy, enrolment("other", "43"), None),
    ]
