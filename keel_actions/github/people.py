"""What GitHub says of a login, for the change that first fills the seats. Standard library only."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from keel_actions.github.codes import GITHUB_UNAVAILABLE

_PAGE = 100
_TIMEOUT = 20
_PAUSES = (1, 3)
# The seconds of a rate limit that are worth waiting for.
LONGEST_WAIT = 120


def _limited_for(error: HTTPError) -> float | None:
    """The seconds until GitHub answers again, if the refusal is a rate limit's."""
    if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    after, reset = (error.headers.get(name, "") for name in ("Retry-After", "X-RateLimit-Reset"))
    if after.isdecimal():
        return int(after)
    if error.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) + 1 - time.time())
    return None


@dataclass(frozen=True)
class People:
    api_url: str
    repository: str
    token: str = field(repr=False)

    @classmethod
    def of_run(cls, environ: Mapping[str, str]) -> "People":
        return cls(environ["GITHUB_API_URL"], environ["GITHUB_REPOSITORY"], environ.get("GITHUB_TOKEN", ""))

    @classmethod
    def of_person(cls, environ: Mapping[str, str], repository: str) -> "People | None":
        """As gh finds its token. None without one."""
        token = (environ.get("GH_TOKEN") or environ.get("GITHUB_TOKEN", "")).strip()
        url = environ.get("GITHUB_API_URL", "https://api.github.com")
        return cls(url, repository, token) if token else None

    def published_signing_keys(self, login: str) -> frozenset[str]:
        """Each as `TYPE BASE64`. An unknown login has none."""
        keys: set[str] = set()
        for page in count(1):
            rows = self._get(f"users/{quote(login, safe='')}/ssh_signing_keys?per_page={_PAGE}&page={page}")
            keys.update(" ".join(row["key"].split()[:2]) for row in rows or ())
            if not rows or len(rows) < _PAGE:
                break
        return frozenset(keys)

    def can_write(self, login: str) -> bool:
        reply = self._get(f"repos/{self.repository}/collaborators/{quote(login, safe='')}/permission")
        # GitHub folds `maintain` and custom roles into these.
        return reply is not None and reply["permission"] in ("admin", "write")

    def _get(self, path: str) -> Any:
        request = Request(f"{self.api_url}/{path}", headers={"Accept": "application/vnd.github+json"})
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        fix = "Run it again. If it lasts, check that its token can read the repository (`contents: read`)."
        for pause in (*_PAUSES, None):
            limit = None
            try:
                with urlopen(request, timeout=_TIMEOUT) as reply:
                    return json.load(reply)
            except HTTPError as error:
                error.close()
                if error.code == HTTPStatus.NOT_FOUND:
                    return None
                cause, limit = f"HTTP {error.code}", _limited_for(error)
                if limit is not None:
                    cause, fix = f"{cause}, a rate limit", f"Run it again in {limit // 60 + 1:.0f} min."
                elif error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                    break
            except (OSError, HTTPException, ValueError) as error:
                cause = str(error)
            if pause is None or (limit or 0) > LONGEST_WAIT:
                break
            time.sleep(pause if limit is None else limit)
        raise GITHUB_UNAVAILABLE.error(f"GitHub did not answer GET /{path}: {cause}.", fix)
