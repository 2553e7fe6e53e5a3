"""Whose signature counts for what. A certificate's claims and a signed provenance's meet the same test."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from keel_actions.bundle.codes import SIGNATURE_INVALID
from keel_actions.bundle.dsse import KeyVerifier
from keel_actions.bundle.provenance import origin_of
from keel_actions.bundle.signatures import Statement
from keel_actions.core.documents import load_json
from keel_actions.core.findings import KeelError
from keel_actions.core.model import Model
from keel_actions.core.text import listed, shortened, shown
from keel_actions.policy.platform import Platform
from keel_actions.targets.aws.names import AGENT_WORKFLOW
from keel_actions.targets.aws.oidc import HOSTED_RUNNER, PULL_REQUEST_EVENTS

if TYPE_CHECKING:
    from keel_actions.targets.aws.keyless import KeylessOpener

_DISTRUST = "Do not trust it. Only the platform's agent.yml signs a release, on a push to the default branch."
_TITLES = {
    "job_workflow_ref": "workflow",
    "repository_id": "repository id",
    "runner_environment": "runner",
    "event_name": "trigger",
    "ref": "ref",
    "sha": "commit",
}


class Trust(Model):
    """All that verifying one agent's evidence takes, beside platform.yaml. Keys are PEM."""

    format: Literal[1] = 1
    repository_id: str
    default_branch: str
    release_key: str
    pull_request_key: str
    operator_key: str


@contextmanager
def _refusing() -> Iterator[None]:
    """Malformed input can raise anything in the libraries, AttributeError included."""
    try:
        yield
    except KeelError:
        raise
    except Exception as error:
        cause = shortened(f"{type(error).__name__}: {error}")
        raise SIGNATURE_INVALID.error(f"The signature does not verify ({cause}).", _DISTRUST) from error


def _is_keyless(signed: bytes) -> bool:
    return "verificationMaterial" in json.loads(signed)


def _opened_by(key: str, signed: bytes) -> Statement:
    return KeyVerifier.from_pems([key.encode()]).verify_record(signed)


@dataclass(frozen=True)
class AwsVerifier:
    trust: Trust
    platform: Platform
    offline: bool = False

    @cached_property
    def _sigstore(self) -> "KeylessOpener":
        from keel_actions.targets.aws.keyless import KeylessOpener

        return KeylessOpener(self.platform.signing, offline=self.offline)

    def _from_workflow(self, signed: bytes, key: str, wanted: Mapping[str, Sequence[str]]) -> Statement:
        with _refusing():
            if _is_keyless(signed):
                statement, claims = self._sigstore.open(signed)
            else:
                statement = _opened_by(key, signed)
                claims = origin_of(statement)
        # The workflow is the same for every caller, so it says nothing until the repository is known.
        always = {
            "job_workflow_ref": [f"{self.platform.repository}/{AGENT_WORKFLOW}"],
            "repository_id": [self.trust.repository_id],
            "runner_environment": [HOSTED_RUNNER],
        }
        for name, allowed in {**always, **wanted}.items():
            if claims.get(name) not in allowed:
                found = f"The signer's {_TITLES[name]} is {shown(claims.get(name))}"
                raise SIGNATURE_INVALID.error(f"{found}, not {listed(allowed, 'or')}.", _DISTRUST)
        return statement

    def _from_operator(self, signed: bytes) -> Statement | None:
        try:
            return _opened_by(self.trust.operator_key, signed)
        except KeelError:
            return None

    def verify_build(self, signed: bytes, commit: str) -> Statement:
        if self._from_operator(signed):
            raise SIGNATURE_INVALID.error(
                "A person signed this bundle, and no person may deploy to AWS.",
                "Merge the change: the platform's agent.yml builds, signs and deploys it.",
            )
        wanted = {"event_name": ["push"], "ref": [f"refs/heads/{self.trust.default_branch}"], "sha": [commit]}
        return self._from_workflow(signed, self.trust.release_key, wanted)

    def verify_trial(self, signed: bytes) -> Statement:
        return self._from_workflow(signed, self.trust.pull_request_key, {"event_name": PULL_REQUEST_EVENTS})

    def verify_record(self, signed: bytes) -> Statement:
        # Any branch: the workflow signs on the default one only, and a chain must outlast its renaming.
        pushed = {"event_name": ["push"]}
        return self._from_operator(signed) or self._from_workflow(signed, self.trust.release_key, pushed)


def verifier_from_trust(data: bytes, platform: Platform) -> AwsVerifier:
    """For an export: it asks neither AWS nor Sigstore."""
    return AwsVerifier(load_json(Trust, "the export's trust file", data), platform, offline=True)
