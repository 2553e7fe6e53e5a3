"""The variables that the agent's code sees, and the mask on what it prints."""

import json
import os
import re
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO
from urllib.parse import quote, quote_plus

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from keel_actions.agent.manifest import Manifest, for_environment
from keel_actions.harness.rules import json_in
from keel_actions.harness.secrets import mask_secrets
from keel_actions.harness.sessions import StartError

# The parts of a JSON secret include a port and an engine's name, which are no secret and are common text.
_SHORTEST_SECRET_PART = 12
SHORTEST_CREDENTIAL = 4
_CREDENTIAL_NAME = re.compile("(?i)auth|credential|key|pin|secret|token")


def fetch_secrets(manifest: Manifest, environment: str, session: boto3.Session) -> dict[str, str]:
    names = for_environment(manifest.secrets, environment)
    values = {}
    for variable, name in names.items():
        try:
            client = session.client("secretsmanager", session.region_name or manifest.model.region)
            values[variable] = client.get_secret_value(SecretId=name)["SecretString"]
        except (BotoCoreError, ClientError, KeyError) as error:
            raise StartError(f"The text of the secret {name} could not be read: {error}") from error
    return values


def with_parts(value: Any, change: Callable[[str, str], Any], path: str = "") -> Any:
    """A JSON secret, with each part as `change` gives it for that part's path and text."""
    if isinstance(value, dict):
        return {key: with_parts(item, change, f"{path}-{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [with_parts(item, change, f"{path}-{at}") for at, item in enumerate(value)]
    if value is None or isinstance(value, bool):
        return value
    return change(path, value if isinstance(value, str) else json.dumps(value))


def parts_of(secret: str) -> dict[str, str]:
    """By path. A secret that is not JSON is its own one part."""
    parts: dict[str, str] = {}
    with_parts(json_in(secret), parts.__setitem__)
    return parts


def _shortest_masked(path: str) -> int:
    if "pass" in path.lower():
        return 1
    return SHORTEST_CREDENTIAL if _CREDENTIAL_NAME.search(path) else _SHORTEST_SECRET_PART


def telltales(secrets: Iterable[str]) -> Iterator[str]:
    """The texts that would give these secrets away."""
    for secret in filter(str.strip, secrets):
        yield from _spellings(secret.strip())
        for path, part in parts_of(secret).items():
            if len(part) >= _shortest_masked(path):
                yield from _spellings(part)


def _spellings(secret: str) -> set[str]:
    """Services hand a token back in a link to the next page, or in a cursor."""
    return {
        secret,
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        b64encode(secret.encode()).decode(),
    }


def set_variables(manifest: Manifest, environment: str, *, brokered: bool) -> list[str]:
    """Gives the texts to mask."""
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        os.environ.setdefault(name, os.environ.get("AWS_REGION", manifest.model.region))
    # The broker answers with placeholders, which must stay as they are.
    secrets = fetch_secrets(manifest, environment, boto3.Session()) if manifest.secrets else {}
    os.environ.update(for_environment(manifest.env, environment), **secrets)
    return [] if brokered else list(telltales(secrets.values()))


class _MaskedStream:
    def __init__(self, stream: TextIO, secrets: Sequence[str]) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        self._stream.write(text if text.isspace() else mask_secrets(text, self._secrets))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def mask_output(secrets: Sequence[str]) -> None:
    sys.stdout, sys.stderr = _MaskedStream(sys.stdout, secrets), _MaskedStream(sys.stderr, secrets)
