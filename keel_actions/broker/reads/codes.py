"""Findings about declared reads and their fixtures."""

from keel_actions.core.findings import Code, Nature

NO_FIXTURE = Code(
    "fixture-missing", "The agent made a declared read that no fixture answers.", nature=Nature.UNKNOWN
)
FIXTURE_TWICE = Code("fixture-twice", "Two fixtures answer one read.")
NOT_RECORDED = Code(
    "read-not-recorded", "keel record could not capture or could not mask a read.", nature=Nature.UNKNOWN
)
