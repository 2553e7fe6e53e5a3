"""Findings about releases and operations."""

from keel_actions.core.findings import Code, Nature

RELEASE_RACED = Code(
    "release-raced", "Other releases kept overtaking this one, so it was not judged.", nature=Nature.UNKNOWN
)
RELEASE_UNSETTLED = Code(
    "release-unsettled", "The runtime does not show what the evidence says is live.", nature=Nature.UNKNOWN
)
BUNDLE_WITHDRAWN = Code(
    "bundle-withdrawn", "A rollback withdrew this bundle, so it cannot be released again."
)
AGENT_RENAMED = Code("agent-renamed", "The agent shipped under another name, which holds its history.")
NOT_LIVE = Code("not-live", "The agent has no live release here.", nature=Nature.UNKNOWN)
NO_EARLIER_RELEASE = Code("no-earlier-release", "There is no earlier GREEN release to return to.")
STOP_IN_FORCE = Code("stop-in-force", "The agent is stopped, so it gets no new environment.")
SEAT_NOT_HELD = Code("seat-not-held", "The key's owner lacks the seat that this operation needs.")
NO_ANSWER = Code("no-answer", "The live agent failed, or could not be reached.", nature=Nature.UNKNOWN)
