"""Findings about an agent's files."""

from keel_actions.core.findings import Code

DUPLICATE_ID = Code("duplicate-id", "Two goldens, rules or tools have one id or name.")
FILE_IGNORED = Code(
    "file-unread", "A file looks like a golden or a rule, and its name would leave it unread."
)
REQUIREMENT_UNLOCKED = Code(
    "requirement-unlocked", "A line of requirements.txt is anything but name==version with hashes."
)
