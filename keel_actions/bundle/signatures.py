"""What signs and verifies in-toto statements: a local key, a KMS key, or Sigstore."""

from typing import Any, Literal, Protocol

from pydantic import ConfigDict, Field

from keel_actions.core.model import Model

PAYLOAD_TYPE = "application/vnd.in-toto+json"


class Subject(Model):
    name: str
    digest: dict[Literal["sha256"], str]


class Statement(Model):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    type: Literal["https://in-toto.io/Statement/v1"] = Field("https://in-toto.io/Statement/v1", alias="_type")
    subject: tuple[Subject, ...]
    predicate_type: str = Field(alias="predicateType")
    predicate: dict[str, Any]


class Signer(Protocol):
    def sign(self, statement: Statement) -> bytes:
        """A DSSE envelope, bare or inside a Sigstore bundle, as JSON."""


class Verifier(Protocol):
    """Any failure, of any kind, is raised as a signature-invalid KeelError."""

    def verify_build(self, signed: bytes, commit: str) -> Statement:
        """A statement from the platform's build of this commit of this agent's repository."""

    def verify_record(self, signed: bytes) -> Statement:
        """A statement from someone who may add to this agent's chain."""

    def verify_trial(self, signed: bytes) -> Statement:
        """A statement from the platform's eval of a pull request in this agent's repository."""
