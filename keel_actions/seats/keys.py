"""SSH public keys, and seats.keys, which binds them to logins in OpenSSH's allowed-signers format."""

import re
from base64 import b64decode, b64encode
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import NamedTuple

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.parsing import MAX_BYTES, decoded, too_large
from keel_actions.core.seat import login_spelling
from keel_actions.core.text import shown
from keel_actions.core.tree import Tree
from keel_actions.seats.owners import KEYS

_KEY = re.compile(r"(?<!\S)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA\S+)")
_LOGIN = re.compile(r"[a-z0-9][a-z0-9._+@-]{0,99}")
_NAMESPACES = re.compile(r'namespaces="([^"!\[]*)"', re.IGNORECASE)
_PRIVATE = re.compile(rb"\W*BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-")


class PublicKey(NamedTuple):
    # TYPE BASE64, as GitHub publishes it.
    text: str
    # As ssh-keygen prints it.
    fingerprint: str


class SeatKey(NamedTuple):
    login: str
    key: PublicKey
    namespaces: tuple[str, ...] = ("*",)

    def signs(self, namespace: str) -> bool:
        return any(fnmatchcase(namespace, pattern) for pattern in self.namespaces)


def is_private_key(data: bytes) -> bool:
    return _PRIVATE.match(data, 0, 200) is not None


def is_login(text: str) -> bool:
    return _LOGIN.fullmatch(text) is not None


def public_key(text: str) -> PublicKey:
    """Raises ValueError, with the cause."""
    found = _KEY.search(text)
    if found is None:
        raise ValueError("there is no SSH public key here")
    kind = found[1]
    if "-cert-" in kind:
        raise ValueError("this is a certificate, and Keel takes plain keys")
    try:
        blob = b64decode(found[2], validate=True)
    except ValueError:
        blob = b""
    parts, at = [], 0
    while at < len(blob):
        start, at = at + 4, at + 4 + int.from_bytes(blob[at : at + 4])
        parts.append(blob[start:at])
    if at != len(blob) or len(parts) < 2 or parts[0] != kind.encode():
        raise ValueError("the key is cut short or damaged")
    fingerprint = b64encode(sha256(blob).digest()).decode().rstrip("=")
    return PublicKey(f"{kind} {b64encode(blob).decode()}", f"SHA256:{fingerprint}")


def _keys_on(line: str) -> list[SeatKey]:
    key = public_key(line)
    before_key = _KEY.split(line, 1)[0].split(None, 1)
    if not before_key:
        raise ValueError("the line must start with a login")
    logins = [login_spelling(name) for name in before_key[0].strip('"').split(",")]
    if not all(map(is_login, logins)):
        raise ValueError(f"{shown(before_key[0])} is not a login")
    namespaces: tuple[str, ...] = ("*",)
    if options := "".join(before_key[1:]).strip():
        if not (limit := _NAMESPACES.fullmatch(options)):
            raise ValueError(f'of the options, Keel follows only namespaces="...", and not {shown(options)}')
        namespaces = tuple(limit[1].split(","))
    return [SeatKey(login, key, namespaces) for login in logins]


def read_keys(tree: Tree) -> tuple[frozenset[SeatKey], list[Finding]]:
    """A line that cannot be read grants nothing."""
    if KEYS in tree.entries and tree.entries[KEYS].size > MAX_BYTES:
        return frozenset(), [*too_large(KEYS, tree.entries[KEYS].size).findings]
    try:
        text = decoded(KEYS, tree.read(KEYS) or b"")
    except KeelError as error:
        return frozenset(), [*error.findings]
    keys, problems = set(), []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line and not line.startswith("#"):
                keys.update(_keys_on(line))
        except ValueError as error:
            fix = (
                "Write it as `LOGIN TYPE KEY`, or remove it and run: keel seat LOGIN --key FILE.pub --seat S"
            )
            problems.append(
                FILE_INVALID.finding(f"This line cannot be used: {error}.", fix, path=KEYS, line=number)
            )
    return frozenset(keys), problems
