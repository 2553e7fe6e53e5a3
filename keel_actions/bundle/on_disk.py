"""A bundle and its signature as files, between the single steps."""

from pathlib import Path

from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.codes import BUNDLE_MISMATCH, BUNDLE_MISSING
from keel_actions.bundle.provenance import SignedBundle


def signature_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.sig.json")


def _read(path: Path, verb: str) -> bytes:
    if not path.is_file():
        raise BUNDLE_MISSING.error(
            f"{path} does not exist.", f"Make it, or see why that step failed: keel {verb}"
        )
    return path.read_bytes()


def read_bundle(path: Path, digest: str | None) -> Bundle:
    bundle = Bundle(_read(path, "build"))
    if digest and bundle.digest != digest.removeprefix("sha256:"):
        raise BUNDLE_MISMATCH.error(
            f"{path} has the digest {bundle.digest}, and the commit's build has {digest}.",
            "It was changed, or built from other files. Commit your work, then: keel build --head HEAD",
        )
    return bundle


def read_signed(path: Path, digest: str | None) -> SignedBundle:
    return SignedBundle(read_bundle(path, digest), _read(signature_path(path), "sign"))
