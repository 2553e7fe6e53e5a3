"""Findings about AWS, and about the identity that Keel acts with there."""

from keel_actions.core.findings import Code, Nature

AWS_CREDENTIALS = Code(
    "aws-credentials", "Keel has no identity that AWS accepts for this step.", nature=Nature.UNKNOWN
)
AWS_DENIED = Code("aws-denied", "AWS refused a call that this step needs.", nature=Nature.UNKNOWN)
AWS_FAILED = Code("aws-failed", "A call to AWS failed, or did not take effect.", nature=Nature.UNKNOWN)
PROFILE_READ_ONLY = Code(
    "profile-read-only", "The AWS profile has no tier, or too low a one, for this change."
)
NOT_ENROLLED = Code(
    "not-enrolled", "The agent has no stack or runtime in this environment.", nature=Nature.UNKNOWN
)
REACH_NOT_APPLIED = Code(
    "reach-not-applied", "The agent's stack does not have the manifest's reach yet.", nature=Nature.UNKNOWN
)
ARTIFACT_ALTERED = Code("artifact-altered", "The zip that a runtime would run is not the verified bundle.")
ENDPOINT_UNAVAILABLE = Code(
    "endpoint-unavailable", "The endpoint is stopped, or has no release behind it.", nature=Nature.UNKNOWN
)
SIGSTORE_FAILED = Code(
    "sigstore-failed", "Sigstore did not sign, or its trust root could not be read.", nature=Nature.UNKNOWN
)
