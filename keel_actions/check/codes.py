"""Findings of the platform check, beside those about rulings."""

from keel_actions.core.findings import Code, Nature
from keel_actions.core.tiers import Severity

MODEL_UNAPPROVED = Code("model-unapproved", "The model, its region or its profile is not an approved pin.")
MODEL_ENDED = Code("model-ended", "The model is past the end of life that its pin gives.")
MODEL_ENDING = Code("model-ending", "The model is near the end of life that its pin gives.", Severity.MEDIUM)
GUARDRAIL_UNAPPROVED = Code("guardrail-unapproved", "The guardrail is not, or no longer, an approved pin.")
ENVIRONMENT_UNKNOWN = Code("environment-unknown", "The manifest names an environment that does not exist.")
REACH_UNAVAILABLE = Code("reach-unavailable", "The manifest asks for reach that the platform cannot give.")
PLATFORM_TOO_OLD = Code("platform-too-old", "The manifest needs a newer Keel than this one.")

GOLDENS_MISSING = Code("goldens-missing", "The agent lacks an ordinary golden or a trap.")
CITATION_UNKNOWN = Code("citation-unknown", "A golden cites something that no file under data/ holds.")
EXPECTED_MISFIT = Code("expected-misfit", "A golden expects a value that answer.schema.json forbids.")
RULE_UNPLANTED = Code("rule-unplanted", "No golden makes one of the team's rules fire.")
RULE_UNKNOWN = Code("rule-unknown", "A golden expects a rule to fire, and there is no such rule.")
TOOL_UNKNOWN = Code("tool-unknown", "A golden's behaviour names a tool that has no contract.")

WRITE_TOOL_INVALID = Code(
    "write-tool-invalid", "A write tool's contract, its code and the manifest's access do not fit together."
)

PATH_REFUSED = Code(
    "path-refused", "A symlink, a submodule, or a name that would not mean the same in every checkout."
)
HOLDER_UNVERIFIED = Code(
    "holder-unverified", "In the first change, GitHub or the inventory does not bear out a seat or a key."
)
HISTORY_UNRULED = Code("history-unruled", "A commit on the default branch was not fully ruled.")
HISTORY_BEHIND = Code("history-behind", "The commit does not come after the one that was last shipped.")
HISTORY_SHALLOW = Code(
    "history-shallow", "The clone lacks commits that the check must read.", nature=Nature.UNKNOWN
)
NO_MERGE = Code(
    "no-merge",
    "The change does not merge into its base, so there is nothing to judge.",
    nature=Nature.UNKNOWN,
)
