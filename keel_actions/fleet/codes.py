"""Findings about the fleet, and about a release of the platform."""

from keel_actions.core.findings import Code, Nature

APP_UNUSABLE = Code(
    "app-unusable", "The GitHub App's id, key, installation or permissions are amiss.", nature=Nature.UNKNOWN
)
REPOSITORY_UNSEEN = Code(
    "repository-unseen", "The App cannot read an enrolled agent's repository.", nature=Nature.UNKNOWN
)
BINDING_AWAITED = Code(
    "binding-awaited", "An agent's file in fleet/ has no repository id yet.", nature=Nature.UNKNOWN
)
RULESET_DRIFT = Code("ruleset-drift", "A repository's default branch is not protected as Keel requires.")
RULESET_UNSEEN = Code(
    "ruleset-unseen", "GitHub does not show the App who can bypass a ruleset.", nature=Nature.UNKNOWN
)
ENVELOPE_AWAITED = Code(
    "envelope-awaited", "No eval of the tree that would land has left an envelope.", nature=Nature.UNKNOWN
)
UPGRADE_STUCK = Code("upgrade-stuck", "An agent needs an upgrade that Keel cannot write.")
STEWARDS_MISSING = Code(
    "stewards-missing", "A release loosens platform.yaml, and two stewards have not signed that."
)
RELEASE_BREAKS = Code("release-breaks", "An agent that passes the released check would not pass the new one.")
RELEASE_REFUSED = Code("release-refused", "This commit cannot become a release of the platform.")
