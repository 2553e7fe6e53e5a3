"""What the real backends share."""

import base64
from collections.abc import Mapping
from typing import Any

# The team's own JSON, where a key may have any name.
_FREE_FORM = ("json", "input", "additionalModelRequestFields")


def with_bytes(value: Any, key: str = "") -> Any:
    """A request as the SDKs take it. On the wire, an image or a document is base64."""
    if key in _FREE_FORM:
        return value
    if isinstance(value, dict):
        return {name: with_bytes(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_bytes(item) for item in value]
    return base64.b64decode(value) if key in ("bytes", "redactedContent") else value


def retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
