"""Findings about the executor of write tools."""

from keel_actions.core.findings import Code, Nature

EXECUTOR_SILENT = Code(
    "executor-silent", "The executor crashed, hung or was not deployed.", nature=Nature.UNKNOWN
)
