"""The one table that decides what a finding does."""

from collections.abc import Iterable
from enum import StrEnum


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Tier(StrEnum):
    SANDBOX = "sandbox"
    DEVELOPMENT = "development"
    STAGING = "staging"
    PRODUCTION = "production"


class Effect(StrEnum):
    BLOCK = "block"
    WARN = "warn"
    NOTE = "note"


_ROWS = {
    #                  critical high  medium low
    Tier.SANDBOX:     "block    note  note   note",
    Tier.DEVELOPMENT: "block    warn  warn   note",
    Tier.STAGING:     "block    block block  warn",
    Tier.PRODUCTION:  "block    block block  block",
}  # fmt: skip
_EFFECTS = {
    (tier, severity): Effect(effect)
    for tier, row in _ROWS.items()
    for severity, effect in zip(Severity, row.split(), strict=True)
}


def effect_of(severity: Severity, tier: Tier) -> Effect:
    return _EFFECTS[tier, severity]


def strictest(tiers: Iterable[Tier]) -> Tier:
    """With no tier to go by, the strictest there is."""
    return max(tiers, key=list(Tier).index, default=Tier.PRODUCTION)
