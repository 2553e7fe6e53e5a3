"""Findings about what answers as the model."""

from keel_actions.core.findings import Code, Nature

NO_SCRIPT = Code(
    "script-missing", "The scripted model is to answer, and has no script.", nature=Nature.UNKNOWN
)
MODEL_UNAVAILABLE = Code(
    "model-unavailable", "The model cannot be called: no credentials, or no access.", nature=Nature.UNKNOWN
)
