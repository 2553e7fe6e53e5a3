"""Findings that any verb can give."""

from keel_actions.core.findings import Code, Nature

USAGE = Code("usage", "The command was called in a way that it cannot follow.", nature=Nature.USAGE)
FILE_SYNTAX = Code("file-syntax", "A file is not well-formed YAML or JSON, or repeats a key.")
FILE_INVALID = Code(
    "file-invalid", "A file has an unknown key, lacks a required one, or holds a wrong value."
)
FILE_LIMIT = Code("file-limit", "A file is past the limit of size, depth or alias expansion.")
FILE_MISSING = Code("file-missing", "A file that Keel needs is not there.")
PROGRAM_MISSING = Code(
    "program-missing", "A program or package that this step needs is not installed.", nature=Nature.UNKNOWN
)
PROGRAM_FAILED = Code("program-failed", "A program that Keel ran failed.", nature=Nature.UNKNOWN)
SYSTEM = Code(
    "system-error", "The machine refused something: a full disk, a permission.", nature=Nature.UNKNOWN
)
INTERRUPTED = Code("interrupted", "The command was stopped before it had a verdict.", nature=Nature.UNKNOWN)
INTERNAL = Code("internal-error", "Keel met a failure that it has no message for.", nature=Nature.UNKNOWN)
DEMO_DIVERGED = Code("demo-diverged", "The demo did not see a refusal that it planted.")
