"""Finds credentials in text, with detect-secrets' patterns run on RE2 so that no text can stall them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

from keel_actions.core.patterns import compiled

MASK = "[masked]"

Span = tuple[int, int]

# Its detectors of self-announcing tokens. The others guess, by entropy or a short prefix, and would mask ids.
_DETECTORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "basic_auth.BasicAuthDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "jwt.JwtTokenDetector",
    "mailchimp.MailchimpDetector",
    "npm.NpmDetector",
    "openai.OpenAIDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
)
_NAMES = (
    r"passw(?:or)?d|(?:api|private|secret|secret[_-]?access)[_-]?key|client[_-]?secret"
    r"|(?:access|api|auth|refresh|session)[_-]?token"
)
# A scanner only has to find a line. A mask must cover a key's whole body, and know a value by its name.
_SUPPLEMENT = (
    r"(?s)(?:-+ ?)?BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*|$)",
    r"(?s)PuTTY-User-Key-File-.*?(?:Private-MAC: \w+|$)",
    r"eyJ[\w=-]+\.[\w=-]+\.[\w-]+",
    r"\b(?:github_pat_|sk-ant-|sk-proj-|npm_|ABSK|AIza)[\w+/=-]{30,}",
    r"\bBearer [\w.~+/=-]{20,}",
    rf"""(?i)(?:{_NAMES})\\?["']?\s*[:=]\s*\\?["'][^\s"'\\\[][^"'\\\n]{{5,}}\\?["']""",
    rf"(?i)(?:{_NAMES})(?:\s*=\s*[^\s\[\"']\S{{5,}}|:\s*[a-z]*[0-9+/_][^\s,]{{5,}}|:\s*[\w+/]{{20,}})",
)
_SECRET_NAME = re.compile(rf"(?i)(?:{_NAMES})$")
# Lookahead, and a repeat's upper bound past 999. A match is carried to the end of its token anyway.
_BEYOND_RE2 = re.compile(r"\(\?!\\w\)|(?<=,)[0-9]{4,}(?=\})")
_REST_OF_TOKEN = re.compile(r"[\w-]*", re.ASCII)


@cache
def _patterns() -> tuple[Any, list[Any]]:
    """One pattern that says whether any matches, and each by itself, since their matches may overlap."""
    sources = list(_SUPPLEMENT)
    for name in _DETECTORS:
        module, detector = name.split(".")
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), detector).denylist:
            sources.append("(?i)" * bool(pattern.flags & re.I) + _BEYOND_RE2.sub("", pattern.pattern))
    return compiled("|".join(f"(?:{source})" for source in sources)), list(map(compiled, sources))


def names_a_secret(key: str) -> bool:
    return _SECRET_NAME.search(key) is not None


def secret_spans(text: str, known: Iterable[str] = ()) -> Iterator[Span]:
    for value in known:
        if value in text:
            yield from (match.span() for match in re.finditer(re.escape(value), text))
    any_pattern, patterns = _patterns()
    if any_pattern.search(text):
        for pattern in patterns:
            end = 0
            for match in pattern.finditer(text):
                if match.end() > end and (rest := _REST_OF_TOKEN.match(text, match.end())):
                    end = rest.end()
                yield match.start(), end


def masked(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def well_formed(text: str) -> str:
    """Without lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def mask_secrets(text: str, known: Iterable[str] = ()) -> str:
    text = well_formed(text)
    return masked(text, secret_spans(text, known))
