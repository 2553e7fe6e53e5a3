"""Who can sign what, with Sigstore and with KMS."""

import base64
import json
import subprocess

import pytest

from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.provenance import PREDICATE_TYPE, SignedBundle, Source, sign_bundle, verify_bundle
from keel_actions.policy.signing import SigningPolicy
from keel_actions.targets.aws.keyless import KeylessSigner
from keel_actions.targets.aws.oidc import Job
from keel_actions.targets.aws.target import open_target
from keel_actions.targets.aws.verifier import verifier_from_trust
from tests.rig.identity import ISSUER
from tests.rig.sigstore import Sigstore
from tests.support.aws import AGENT, COMMIT, MANIFEST, calls_of, operator, refusal, tiny_bundle, workflow
from tests.support.programs import need

either_way = pytest.mark.parametrize("visibility", ["public", "private"])


def signed_by(target, signer=None, origin=None):
    source = Source(AGENT, COMMIT, target.machine)
    return sign_bundle(tiny_bundle(), source, origin or target.origin, signer or target.signer)


def verify(rig, signed):
    target = workflow(rig)
    return verify_bundle(signed, Source(AGENT, COMMIT, target.machine), target.verifier)


@either_way
def test_the_workflows_signature_verifies_and_a_changed_byte_does_not(rig, visibility):
    signed = signed_by(workflow(rig, repository_visibility=visibility))
    assert verify(rig, signed) == tiny_bundle()
    changed = Bundle(signed.bundle.data.replace(b"PK", b"PL", 1))
    assert refusal(verify, rig, SignedBundle(changed, signed.signature)).code == "bundle-mismatch"

    document = json.loads(signed.signature)
    envelope = document.get("dsseEnvelope", document)
    payload = base64.b64decode(envelope["payload"]).replace(
        signed.bundle.digest.encode(), changed.digest.encode()
    )
    envelope["payload"] = base64.b64encode(payload).decode()
    assert (
        refusal(verify, rig, SignedBundle(changed, json.dumps(document).encode())).code == "signature-invalid"
    )


@pytest.mark.parametrize("visibility", ["private", "internal"])
def test_a_private_name_stays_out_of_the_public_log_unless_the_platform_chooses(rig, visibility):
    signed_by(workflow(rig, repository_visibility=visibility))
    signed_by(workflow(rig, "pull_request", repository_visibility=visibility))
    assert not rig.sigstore.published
    assert [call.role for call in calls_of(rig, "Sign")] == [
        rig.names.place(AGENT, "development").role("deploy"),
        rig.names.reader_role(AGENT),
    ]
    signing = rig.platform.signing.model_copy(update={"publish_private_names": True})
    rig.platform = rig.platform.model_copy(update={"signing": signing})
    signed_by(workflow(rig, repository_visibility=visibility))
    assert rig.sigstore.published == {"example/agent"}


WRONG_CLAIMS = {
    "workflow": {"job_workflow_ref": "example/agent/.github/workflows/agent.yml@refs/tags/v1"},
    "workflow is": {"job_workflow_ref": "platform/keel/.github/workflows/agent.yml@refs/tags/v1-evil"},
    "repository id": {"repository_id": "43"},
    "runner": {"runner_environment": "self-hosted"},
    "trigger": {"event_name": "pull_request_target"},
    "trigger is": {"event_name": "pull_request"},
    "ref": {"ref": "refs/heads/feature"},
    "commit": {"sha": "c" * 40},
}


def test_each_claim_of_a_certificate_is_checked_and_its_statement_cannot_overrule_it(rig):
    honest = workflow(rig)
    for named, claims in WRONG_CLAIMS.items():
        job = Job(rig.run(**{"sha": COMMIT, **claims}))
        signed = signed_by(honest, KeylessSigner(rig.platform.signing, job.token))
        finding = refusal(honest.verifier.verify_build, signed.signature, COMMIT)
        assert finding.code == "signature-invalid"
        assert f"signer's {named}" in finding.message


def test_each_claim_of_a_kms_signed_provenance_is_checked(rig):
    target = workflow(rig, repository_visibility="private")
    for named, claims in WRONG_CLAIMS.items():
        signed = signed_by(target, origin={**target.origin, **claims})
        assert f"signer's {named}" in refusal(target.verifier.verify_build, signed.signature, COMMIT).message


@either_way
def test_a_pull_request_signs_trials_only_whatever_it_claims(rig, visibility):
    release, trial = (
        workflow(rig, event, repository_visibility=visibility) for event in ("push", "pull_request")
    )
    verifier = trial.verifier
    assert verifier.verify_trial(signed_by(trial).signature)
    posing = signed_by(trial, origin=release.origin).signature
    assert refusal(verifier.verify_build, posing, COMMIT).code == "signature-invalid"
    assert refusal(verifier.verify_record, posing).code == "signature-invalid"
    assert refusal(verifier.verify_trial, signed_by(release).signature).code == "signature-invalid"


def test_records_outlast_a_renamed_default_branch(rig):
    signed = signed_by(workflow(rig))
    rig.enrol(MANIFEST, branch="trunk")
    assert workflow(rig).verifier.verify_record(signed.signature)
    assert "signer's ref" in refusal(verify, rig, signed).message


def test_an_operator_signs_records_and_never_a_build(rig):
    signed = signed_by(operator(rig), origin=workflow(rig).origin)
    assert workflow(rig).verifier.verify_record(signed.signature)
    assert refusal(verify, rig, signed).code == "signature-invalid"


def test_another_agents_key_and_another_sigstore_are_not_trusted(rig):
    rig.enrol(MANIFEST.model_copy(update={"name": "other"}))
    other = open_target(rig.platform, "other", None, rig.run(COMMIT, repository_visibility="private"))
    assert refusal(verify, rig, signed_by(other)).code == "signature-invalid"
    signed = signed_by(workflow(rig))
    elsewhere = SigningPolicy(trust_config=Sigstore(rig.url).trust_config)
    rig.platform = rig.platform.model_copy(update={"signing": elsewhere})
    assert refusal(verify, rig, signed).code == "signature-invalid"


def test_any_malformed_signature_is_a_refusal(rig):
    target = workflow(rig)
    good = signed_by(target).signature

    def with_entry(**changes):
        document = json.loads(good)
        document["verificationMaterial"]["tlogEntries"][0].update(changes)
        return json.dumps(document).encode()

    entries = [
        with_entry(canonicalizedBody="e30="),
        with_entry(inclusionProof=None),
        with_entry(kindVersion=None),
    ]
    for signed in (b"", b"\xff", b"7", b"[]", b"{}", b"[" * 10**5, good[:-9], *entries):
        assert refusal(target.verifier.verify_build, signed, COMMIT).code == "signature-invalid"
        assert refusal(target.verifier.verify_record, signed).code == "signature-invalid"


@pytest.mark.parametrize("operation", ["signingCert", "timestamp", "entries"])
def test_sigstore_being_down_is_unmeasured(rig, operation):
    rig.fail("sigstore", operation, times=None)
    finding = refusal(signed_by, workflow(rig))
    assert (finding.code, finding.nature.value) == ("sigstore-failed", "UNMEASURED")


@either_way
def test_an_exported_trust_verifies_with_every_service_down(rig, visibility):
    target = workflow(rig, repository_visibility=visibility)
    signed, trust = signed_by(target), target.trust()
    called = []
    rig.before.append(called.append)
    assert verifier_from_trust(trust, rig.platform).verify_build(signed.signature, COMMIT)
    assert not called


def test_cosign_verifies_the_good_bundle_and_refuses_a_changed_one(rig, tmp_path):
    target = workflow(rig)
    signed = signed_by(target)
    (tmp_path / "bundle.sig.json").write_bytes(signed.signature)
    (tmp_path / "root.json").write_text(json.dumps(rig.sigstore.trusted_root))

    def cosign(data):
        (tmp_path / "bundle.zip").write_bytes(data)
        options = {
            "bundle": "bundle.sig.json",
            "trusted-root": "root.json",
            "type": PREDICATE_TYPE,
            "certificate-oidc-issuer": ISSUER,
            "certificate-identity": f"https://github.com/{target.origin['job_workflow_ref']}",
            "certificate-github-workflow-repository": "example/agent",
            "certificate-github-workflow-sha": COMMIT,
            "certificate-github-workflow-trigger": "push",
        }
        command = [need("cosign"), "verify-blob-attestation", "--use-signed-timestamps", "bundle.zip"]
        command += [f"--{name}={value}" for name, value in options.items()]
        # With no network, so that it can only use the root that it is given.
        offline = [need("bwrap"), "--unshare-net", "--dev-bind", "/", "/"]
        return subprocess.run(
            [*offline, *command], cwd=tmp_path, env={"HOME": tmp_path}, capture_output=True, text=True
        )

    assert (done := cosign(signed.bundle.data)).returncode == 0, done.stderr
    assert cosign(signed.bundle.data + b"\0").returncode != 0
