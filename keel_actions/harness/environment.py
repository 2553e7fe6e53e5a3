"""The variables that the agent's code sees, and the mask on what it prints."""

import os
import sys
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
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


def telltales(secrets: Iterable[str]) -> Iterator[str]:
    """The texts that would give these secrets away."""
    for secret in filter(str.strip, secrets):
        yield from _spellings(secret.strip())
        if isinstance(parts := json_in(secret), dict):
            for name, part in parts.items():
                if isinstance(part, str) and part and (len(part) >= _SHORTEST_SECRET_PART or "pass" in name):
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
