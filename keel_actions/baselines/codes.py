"""Findings about templates. A resource that fails an item gives a finding whose code is the item's id."""

from keel_actions.core.findings import Code, Nature

TEMPLATE_INVALID = Code("template-invalid", "A file is not shaped like a CloudFormation template.")
TEMPLATE_HIDDEN = Code(
    "template-hidden",
    "A transform, loop, module or nested stack makes resources that Keel cannot see.",
    nature=Nature.UNKNOWN,
)
UNRESOLVED = Code(
    "baseline-unresolved",
    "Keel could not tell whether a resource meets an item. It has that item's severity.",
    nature=Nature.UNKNOWN,
)
POLICY_INVALID = Code(
    "baseline-policy", "platform.yaml lowers, replaces or misnames an item, or adds one that cannot run."
)
