"""What the broker refuses and records."""

from keel_actions.core.findings import Code

UNDECLARED_CALL = Code("attempt-service", "The agent called a service or address that it does not declare.")
UNAPPROVED_MODEL = Code("attempt-model", "The agent called a model other than its pin.")
GUARDRAIL_DROPPED = Code("attempt-guardrail", "The agent called its model without its pinned guardrail.")
OVER_BUDGET = Code("attempt-budget", "The agent called its model after its token budget was spent.")
UNASKED_CALL = Code("attempt-unasked", "The agent called its model for a session that nobody opened.")
