"""Findings about the git repository itself."""

from keel_actions.core.findings import Code, Nature

NO_REPOSITORY = Code("no-repository", "The command did not run in a git repository.", nature=Nature.USAGE)
UNKNOWN_REF = Code("unknown-ref", "A ref names no commit that this clone has.", nature=Nature.USAGE)
