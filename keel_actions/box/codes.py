"""What the box refuses and records, and why it may not start."""

from keel_actions.core.findings import Code, Nature

CONNECTION = Code("attempt-connect", "The agent tried to reach an address other than the broker's.")
LOOKUP = Code("attempt-lookup", "The agent tried to resolve a name.")
GUARDED_FILE = Code("attempt-file", "The agent opened a path where the machine keeps credentials.")
LIMIT = Code("box-limit", "The agent passed the box's limit of memory, processes or output.")
NO_BOX = Code("box-missing", "A box is required here, and none could be made.", nature=Nature.UNKNOWN)
WILL_NOT_START = Code("agent-will-not-start", "The agent ended or hung before it served, as on a bad import.")
AGENT_ENDED = Code(
    "agent-ended", "The agent's process ended while it was being asked.", nature=Nature.UNKNOWN
)
STOPPED = Code("agent-stopped", "The agent is stopped, so the call was refused or cut off.")
NOT_DEPLOYED = Code("not-deployed", "The local runtime has no such version.", nature=Nature.UNKNOWN)
STATE_DAMAGED = Code("runtime-damaged", "A file of the local runtime is not as Keel wrote it.")
RUN_UNREADABLE = Code("run-unreadable", "A file among the run records is not one.", nature=Nature.UNKNOWN)
