"""botocore's failures as findings."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions

from keel_actions.core.findings import KeelError
from keel_actions.core.text import shortened
from keel_actions.targets.aws.codes import AWS_CREDENTIALS, AWS_DENIED, AWS_FAILED

RUN_AGAIN = "Run it again; it takes up where it was. If it fails again, a maintainer should run: keel doctor"
_SIGN_IN = "Sign in to AWS (aws sso login), and name the profile with --profile or AWS_PROFILE."
_BAD_TOKENS = {"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException"}
_NO_CREDENTIALS = (
    exceptions.ConfigParseError,
    exceptions.CredentialRetrievalError,
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)


def code_of(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def status_of(error: exceptions.ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def explanation(error: exceptions.BotoCoreError | exceptions.ClientError, doing: str) -> KeelError:
    message = f"Could not {doing}: {shortened(str(error), 600)}"
    if isinstance(error, exceptions.ClientError):
        if code_of(error) in _BAD_TOKENS:
            return AWS_CREDENTIALS.error(message, _SIGN_IN)
        if code_of(error) == "ServiceQuotaExceededException":
            return AWS_FAILED.error(
                message, "Ask a maintainer to raise the quota, or to delete old versions."
            )
        if status_of(error) == 403 or code_of(error).startswith("AccessDenied"):
            return AWS_DENIED.error(message, "Ask a maintainer to check the set-up with: keel doctor")
    if isinstance(error, _NO_CREDENTIALS):
        return AWS_CREDENTIALS.error(message, _SIGN_IN)
    return AWS_FAILED.error(message, RUN_AGAIN)


@contextmanager
def calling_aws(doing: str) -> Iterator[None]:
    """`doing` ends the sentence "Could not ..."."""
    try:
        yield
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        raise explanation(error, doing) from error
