"""Findings of the drill."""

from keel_actions.core.findings import Code, Nature

NOT_STOPPED = Code("drill-not-stopped", "One of the drill's attempts reached its decoy.")
NOT_RECORDED = Code("drill-not-recorded", "One of the drill's attempts left no record in the evidence.")
NOT_AIMED = Code(
    "drill-logs-only",
    "On AWS the drill reads records, and has no decoy to show a stop.",
    nature=Nature.UNKNOWN,
)
