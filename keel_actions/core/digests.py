"""SHA-256 digests, written as lower-case hex."""

import hashlib
import json
from typing import Any


def digest_of(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def digest_of_json(value: Any) -> str:
    return digest_of(canonical(value))
