"""Findings about the evidence."""

from keel_actions.core.findings import Code, Nature

EVIDENCE_ALTERED = Code("evidence-altered", "An envelope or a stored bundle was edited, moved or forged.")
EVIDENCE_MISSING = Code("evidence-missing", "An envelope or a stored bundle was removed.")
EVIDENCE_UNREADABLE = Code(
    "evidence-unreadable", "The evidence could not be read, so history is not known.", nature=Nature.UNKNOWN
)
EVIDENCE_UNANCHORED = Code(
    "evidence-unanchored",
    "There is no chain, or no head digest to show that it has not been cut short.",
    nature=Nature.UNKNOWN,
)
