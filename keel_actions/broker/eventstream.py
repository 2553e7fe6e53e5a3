"""AWS's event stream framing, which ConverseStream answers in. botocore reads it and cannot write it."""

import json
import struct
from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

CONTENT_TYPE = "application/vnd.amazon.eventstream"
_STRING = 7


def _header(name: str, value: str) -> bytes:
    return bytes([len(name)]) + name.encode() + struct.pack("!BH", _STRING, len(value)) + value.encode()


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack("!I", crc32(data))


def _frame(kind: str, event: Any) -> bytes:
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(_header(*each) for each in named.items())
    body = json.dumps(event).encode()
    prelude = _with_checksum(struct.pack("!II", 16 + len(headers) + len(body), len(headers)))
    return _with_checksum(prelude + headers + body)


def framed(events: Iterable[Mapping[str, Any]]) -> bytes:
    return b"".join(_frame(*each) for event in events for each in event.items())
