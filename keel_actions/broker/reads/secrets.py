"""Secrets Manager as the box sees it: a declared secret can be fetched, and holds placeholders."""

from collections.abc import Mapping

from keel_actions.broker.reads.calls import HttpRequest, Read
from keel_actions.broker.reads.fixture import Fixture, Recorded


def placeholder(variable: str, path: str = "") -> str:
    """For a secret, or for one part of a secret that is JSON."""
    return f"keel-placeholder-{variable}{path}"


def declared_secret(request: HttpRequest, secrets: Mapping[str, str]) -> tuple[str, str] | None:
    """The variable and the name of the secret that this fetches, by name or by ARN."""
    if request.header("x-amz-target") != "secretsmanager.GetSecretValue":
        return None
    wanted = request.argument("SecretId")
    # An ARN ends in the name, with or without a hyphen and six characters.
    names = [(name := wanted.partition(":secret:")[2]), name[:-7]] if wanted.startswith("arn:") else [wanted]
    return next((declared for name in names for declared in secrets.items() if declared[1] == name), None)


def secret_fixture(name: str, text: str) -> Fixture:
    read = Read(service="secretsmanager", operation="GetSecretValue", resource=name)
    return Fixture(request=read, response=Recorded(json={"Name": name, "SecretString": text}))
