"""SLSA provenance: the signed claim that these bytes were built from this commit."""

from collections.abc import Mapping
from dataclasses import dataclass

from keel_actions import __version__
from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.codes import BUNDLE_MISMATCH
from keel_actions.bundle.machine import Machine
from keel_actions.bundle.signatures import Signer, Statement, Subject, Verifier

PREDICATE_TYPE = "https://slsa.dev/provenance/v1"
_BUILD_TYPE = "urn:keel:bundle:v1"
_REBUILD = "Do not deploy it. Build and sign again: keel ship"


@dataclass(frozen=True)
class Source:
    """What a bundle is built from, and for."""

    agent: str
    commit: str
    machine: Machine

    @property
    def parameters(self) -> dict[str, str]:
        return {"agent": self.agent, "commit": self.commit, **self.machine.model_dump()}


@dataclass(frozen=True)
class SignedBundle:
    bundle: Bundle
    signature: bytes


def sign_bundle(bundle: Bundle, source: Source, origin: Mapping[str, str], signer: Signer) -> SignedBundle:
    workflow = origin.get("job_workflow_ref")
    statement = Statement(
        subject=(Subject(name=f"{source.agent}.zip", digest={"sha256": bundle.digest}),),
        predicate_type=PREDICATE_TYPE,
        predicate={
            "buildDefinition": {
                "buildType": _BUILD_TYPE,
                "externalParameters": source.parameters,
                "internalParameters": {"origin": dict(origin)},
                "resolvedDependencies": [{"name": "source", "digest": {"gitCommit": source.commit}}],
            },
            "runDetails": {
                "builder": {
                    "id": f"https://github.com/{workflow}" if workflow else "urn:keel:local",
                    "version": {"keel": __version__},
                }
            },
        },
    )
    return SignedBundle(bundle, signer.sign(statement))


def origin_of(statement: Statement) -> Mapping[str, str]:
    """The claims of whoever signed a build or an envelope."""
    if statement.predicate_type == PREDICATE_TYPE:
        return dict(statement.predicate["buildDefinition"]["internalParameters"]["origin"])
    return dict(statement.predicate["origin"])


def verify_bundle(signed: SignedBundle, source: Source, verifier: Verifier) -> Bundle:
    statement = verifier.verify_build(signed.signature, source.commit)
    definition = statement.predicate.get("buildDefinition", {})
    if statement.predicate_type != PREDICATE_TYPE or definition.get("buildType") != _BUILD_TYPE:
        raise BUNDLE_MISMATCH.error("The signature is on something other than a Keel build.", _REBUILD)
    claimed = {
        "digest": " ".join(subject.digest["sha256"] for subject in statement.subject),
        **definition["externalParameters"],
    }
    for name, wanted in {"digest": signed.bundle.digest, **source.parameters}.items():
        if claimed.get(name) != wanted:
            raise BUNDLE_MISMATCH.error(
                f"The signature is for the {name} {claimed.get(name)}, and this bundle's is {wanted}.",
                _REBUILD,
            )
    return signed.bundle
