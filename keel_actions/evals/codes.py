"""Findings of the eval gate."""

from keel_actions.core.findings import Code, Nature

REGRESSION = Code("golden-failed", "A golden that gates failed, and its retests confirmed it.")
GUARD_MISSED = Code("guard-missed", "A guardrail or redteam golden missed. One miss is enough.")
SUITE_DROP = Code("suite-drop", "Across the suite, more first tries missed than chance explains.")
FIRST_RELEASE = Code("first-release", "A first release lacks a passing ordinary golden or a passing trap.")
PASS_RATE = Code("pass-rate", "Fewer goldens passed than min_pass_rate asks.")
LATENCY = Code("latency", "The 95th percentile of latency is over max_p95_latency_ms.")
TOKEN_CAP = Code("token-cap", "An answer took more tokens than max_tokens_per_answer.")
FALSE_CLAIM = Code("verdict-unsupported", "An eval result claims a verdict that its own rows do not support.")
NO_GOLDENS = Code("nothing-asked", "There is no active golden to ask.", nature=Nature.UNKNOWN)
NOT_MEASURED = Code(
    "golden-unmeasured", "A golden got an error, or a reply that lacks what it checks.", nature=Nature.UNKNOWN
)
UNACCOUNTED = Code(
    "golden-unaccounted", "The results do not hold every golden exactly once.", nature=Nature.UNKNOWN
)
UNREACHABLE = Code("agent-unreachable", "Nothing answers at the agent's address.", nature=Nature.UNKNOWN)
POOL_UNUSABLE = Code(
    "pool-unusable", "The observations of other runs cannot be read or added to.", nature=Nature.UNKNOWN
)
NO_DRAFT = Code("golden-not-drafted", "The agent's reply cannot be made a golden.", nature=Nature.UNKNOWN)
