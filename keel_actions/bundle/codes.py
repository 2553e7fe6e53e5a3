"""Findings about building, signing and verifying a bundle."""

from keel_actions.core.findings import Code, Nature

PACKAGES_UNAVAILABLE = Code(
    "packages-unavailable", "The locked wheels could not be installed for the bundle.", nature=Nature.UNKNOWN
)
BUNDLE_CONTENT = Code(
    "bundle-content", "A file or package cannot go in a bundle: a link, a clash, another architecture."
)
BUNDLE_SIZE = Code("bundle-size", "The bundle is past AgentCore's limit of 250 MB, or 750 MB unpacked.")
BUNDLE_MISSING = Code("bundle-missing", "The bundle or its signature is not there.", nature=Nature.UNKNOWN)
BUNDLE_MISMATCH = Code("bundle-mismatch", "The bundle is not the one built and signed from this commit.")
SIGNATURE_INVALID = Code("signature-invalid", "A signature does not verify, or is not from a trusted signer.")
