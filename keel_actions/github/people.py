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


@dataclass(frozen=True)
class People:
    api_url: str
    repository: str
    token: str = field(repr=False)

    @classmethod
    def of_run(cls, environ: Mapping[str, str]) -> "People":
        return cls(environ["GITHUB_API_URL"], environ["GITHUB_REPOSITORY"], environ.get("GITHUB_TOKEN", ""))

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
        for pause in (*_PAUSES, 0):
            try:
                with urlopen(request, timeout=_TIMEOUT) as reply:
                    return json.load(reply)
            except HTTPError as error:
                error.close()
                if error.code == HTTPStatus.NOT_FOUND:
                    return None
                cause = f"HTTP {error.code}"
                if error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                    break
            except (OSError, HTTPException, ValueError) as error:
                cause = str(error)
            time.sleep(pause)
        raise GITHUB_UNAVAILABLE.error(
            f"GitHub did not answer GET /{path}: {cause}.",
            "Run the job again. If it lasts, check that the job has a token with `contents: read`.",
        )
