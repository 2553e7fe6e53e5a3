"""Credentials in a change, which would stay in git and in the stored bundle for good."""

import re
from collections.abc import Iterator, Mapping

from keel_actions.core.findings import Finding
from keel_actions.seats.codes import CREDENTIAL, PRIVATE_KEY
from keel_actions.seats.keys import is_private_key

_DOTENV = re.compile(r"(?:.*/)?\.env(?!.*\.(?:example|sample|template|dist)$)(?:\.[^/]*)?")
_ASSIGNMENT = re.compile(r"""\W*(?:export +)?(\w+) *= *["']?([^\s"']*)""")
_KEY_NAME = re.compile(r"(?i)(?:^|_)(?:token|(?:api|access|secret|private)_?key|client_?secret)$")
_PASSWORD_NAME = re.compile(r"(?i)(?:^|_)passw(?:or)?d$")
# Narrow, so that a word, a URL, an ARN or a ${REFERENCE} is never taken for one.
_KEY, _PASSWORD = re.compile(r"(?=\D*\d)[\w+/=.~-]{16,}"), re.compile(r"(?!arn:)[^\s$<{]\S{5,}")
_FIX = (
    "Keep the value in Secrets Manager, and name it under `secrets` in manifest.yaml."
    " If it was ever pushed, replace it."
)


def _is_credential(name: str, value: str) -> bool:
    form = _KEY if _KEY_NAME.search(name) else _PASSWORD if _PASSWORD_NAME.search(name) else None
    return bool(form and form.fullmatch(value))


def in_file(path: str, data: bytes) -> Iterator[Finding]:
    if is_private_key(data):
        yield PRIVATE_KEY.finding(
            "This is a private key, and anyone who reads the repository could sign with it.",
            "Move it out of the repository. If it was ever pushed, replace it.",
            path=path,
        )
    elif _DOTENV.fullmatch(path):
        for number, line in enumerate(data.decode(errors="replace").splitlines(), 1):
            if (found := _ASSIGNMENT.match(line[:1000])) and _is_credential(*found.groups()):
                message = f"{found[1]} holds a credential, and this file would ship in the bundle."
                fix = f"Add the file to .gitignore, and untrack it with `git rm --cached`. {_FIX}"
                yield CREDENTIAL.finding(message, fix, path=path, line=number)


def in_settings(path: str, env: Mapping[str, Mapping[str, str]]) -> Iterator[Finding]:
    for name, values in env.items():
        if any(_is_credential(name, value) for value in values.values()):
            yield CREDENTIAL.finding(f"env.{name} holds a credential.", _FIX, path=path)
