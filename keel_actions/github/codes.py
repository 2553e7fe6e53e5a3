"""Findings about a workflow run, and about GitHub itself."""

from keel_actions.core.findings import Code, Nature

GITHUB_UNAVAILABLE = Code(
    "github-unavailable", "GitHub did not answer a question that Keel must ask.", nature=Nature.UNKNOWN
)
TRIGGER_REFUSED = Code(
    "trigger-refused", "The workflow was started by an event that this step does not run on."
)
FORK = Code(
    "fork-unmeasured",
    "A fork's pull request gets no credentials, so its goldens are not asked.",
    nature=Nature.UNKNOWN,
)
JOB_UNFINISHED = Code(
    "job-unfinished",
    "A job that the gate depends on failed, was cancelled or was skipped.",
    nature=Nature.UNKNOWN,
)
ARTIFACT_REPLACED = Code(
    "artifact-replaced", "A file passed between jobs is not the one that the earlier job made."
)
SET_UP_FAILED = Code(
    "set-up-failed", "An action could not install its packages or the box.", nature=Nature.UNKNOWN
)
