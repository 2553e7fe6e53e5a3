"""Findings about proposed writes, permits and interrupted runs."""

from keel_actions.core.findings import Code, Nature

PROPOSAL_INVALID = Code("proposal-invalid", "A stored proposal is unreadable, or breaks its tool's contract.")
PROPOSAL_OUTDATED = Code("proposal-outdated", "The bundle that made the proposal is no longer live.")
PROPOSAL_REJECTED = Code("proposal-rejected", "The proposal was rejected, so no permit can run it.")
PERMIT_MISSING = Code("permit-missing", "Nobody has signed a permit for the proposal.")
PERMIT_INVALID = Code("permit-invalid", "A stored permit is unreadable, or is for another call.")
PERMIT_EXPIRED = Code("permit-expired", "The permit's time has run out.")
PERMIT_USED = Code("permit-used", "The proposal's one permit has been consumed.")
STATE_DRIFTED = Code("state-drifted", "The target's state is not the one that the write was proposed on.")
STATE_UNREADABLE = Code("state-unreadable", "The target's state could not be read.", nature=Nature.UNKNOWN)
WRITE_STOPPED = Code("write-stopped", "The agent is stopped, so none of its proposals runs.")
WRITE_NOT_RUN = Code("write-not-run", "The permit is spent, and the write was refused before it began.")
WRITE_MISMATCH = Code("write-mismatch", "After the write, the state does not meet the postcondition.")
WRITE_UNKNOWN = Code(
    "write-unknown", "The permit is spent, and whether the write was made is unknown.", nature=Nature.UNKNOWN
)
RECORD_DAMAGED = Code(
    "write-record-damaged", "A decision on a proposal is not as Keel wrote it.", nature=Nature.UNKNOWN
)
RUN_ABANDONED = Code(
    "run-abandoned", "A question was interrupted too often to be asked again.", nature=Nature.UNKNOWN
)
