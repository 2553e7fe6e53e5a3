"""Findings about the platform's set-up and its stacks."""

from keel_actions.core.findings import Code, Nature

REACH_UNMET = Code("stack-reach", "A manifest asks for reach that the platform cannot give.")
INVENTORY_MISMATCH = Code(
    "inventory-mismatch", "The inventory does not bind an agent to a repository or an environment."
)
STACK_TOO_LARGE = Code("stack-too-large", "A template or a role's policy is past what AWS takes.")
STACK_FAILED = Code("stack-failed", "CloudFormation refused a change, or could not finish it.")
SETUP_MISSING = Code("setup-missing", "A part of the set-up is absent, out of date or wrong.")
SETUP_UNSEEN = Code("setup-unseen", "A part of the set-up could not be looked at.", nature=Nature.UNKNOWN)
