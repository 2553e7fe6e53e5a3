"""GitHub's REST API as the platform's App: paged, within its rate limits, and safe to try again."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import Any, TypeVar

from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException
from jwt import PyJWTError

from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.text import shortened
from keel_actions.fleet.codes import APP_UNUSABLE
from keel_actions.github.codes import GITHUB_UNAVAILABLE
from keel_actions.github.people import LONGEST_WAIT

T = TypeVar("T")

KEY_VARIABLE = "KEEL_APP_KEY"
# GitHub allows 80 requests a minute that make content.
SECONDS_BETWEEN_WRITES = 0.75
BACK_OFF_SECONDS = 1.0
_TRIES = 5
_NEXT_PAGE = re.compile(r'<([^>]+)>; rel="next"')


class Refused(KeelError):
    def __init__(self, finding: Finding, status: int) -> None:
        super().__init__(finding)
        self.status = status


class Unsure(KeelError):
    """A write failed in a way that leaves open whether it took effect."""


class _Retry(GithubRetry):
    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        """A rate limit's refusal made nothing, so even a POST can be sent again."""
        refused = status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
        return refused or super().is_retry(method, status_code, has_retry_after)


def persistently(step: Callable[[], T]) -> T:
    """For a step that reads before it writes: its next try sees what a lost reply had made."""
    for tried in range(_TRIES - 1):
        try:
            return step()
        except Unsure:
            time.sleep(BACK_OFF_SECONDS * 2**tried)
    return step()


class App:
    """Its token has only `permissions`, however many the App was given."""

    def __init__(self, app_id: int, key: str, owner: str, url: str, permissions: Mapping[str, str]) -> None:
        self.id, self.url, self._owner, self._permissions = app_id, url, owner, dict(permissions)
        self._identity = Auth.AppAuth(app_id, key)
        self._spent: KeelError | None = None

    def _requester(self, auth: Auth.Auth) -> Any:
        retry = _Retry(
            total=_TRIES,
            backoff_factor=BACK_OFF_SECONDS,
            allowed_methods={"GET", "PUT", "PATCH", "DELETE"},
            max_rate_limit_wait=LONGEST_WAIT,
        )
        return Github(
            base_url=self.url,
            auth=auth,
            retry=retry,
            seconds_between_requests=None,
            seconds_between_writes=SECONDS_BETWEEN_WRITES,
        ).requester

    @cached_property
    def _installed(self) -> Any:
        def sign_in() -> Any:
            with self._calling("POST", "the App's token"):
                path = f"/orgs/{self._owner}/installation"
                found = self._requester(self._identity).requestJsonAndCheck("GET", path)[1]
                auth = self._identity.get_installation_auth(found["id"], self._permissions)
                requester = self._requester(auth)
                _ = auth.token
                return requester

        fix = (
            f"Check app_id in platform.yaml, that {KEY_VARIABLE} holds the whole .pem file, and that the App"
            f" is installed in {self._owner} with the permissions of fleet/app-manifest.json."
        )
        try:
            return persistently(sign_in)
        except (Refused, PyJWTError, ValueError) as error:
            raise APP_UNUSABLE.error(f"Keel could not sign in as the App {self.id}. {error}", fix) from error

    def token(self) -> str:
        """For git. It is renewed when it is about to expire."""
        with self._calling("POST", "the App's token"):
            return str(self._installed.auth.token)

    @contextmanager
    def _calling(self, method: str, path: str) -> Iterator[None]:
        # GitHub bans an App that goes on calling past its limit.
        if self._spent:
            raise self._spent
        again = "Run it again; it takes up where it was."
        try:
            yield
        except RateLimitExceededException as error:
            self._spent = GITHUB_UNAVAILABLE.error("The App has spent its rate limit for now.", again)
            raise self._spent from error
        except GithubException as error:
            said = error.data if isinstance(error.data, dict) else {}
            cause = shortened(f"{said.get('message', '')} {said.get('errors', '')}".strip(), 500)
            message = f"GitHub answered {method} {path} with {error.status}: {cause}"
            if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise Unsure(GITHUB_UNAVAILABLE.finding(message, again)) from error
            fix = "Mend what GitHub says, check the App's access to the repository, and run it again."
            raise Refused(GITHUB_UNAVAILABLE.finding(message, fix), error.status) from error
        except OSError as error:
            message = f"GitHub did not answer {method} {path}: {shortened(str(error))}"
            raise (Unsure if method == "POST" else KeelError)(
                GITHUB_UNAVAILABLE.finding(message, again)
            ) from error

    def _send(self, method: str, path: str, **parts: Any) -> tuple[dict[str, Any], Any]:
        with self._calling(method, path):
            headers, data = self._installed.requestJsonAndCheck(method, path, **parts)
            return headers, data

    def get(self, path: str) -> Any:
        return self._send("GET", path)[1]

    def get_changed(self, path: str, etag: str | None) -> tuple[str | None, Any]:
        """The ETag, and the content unless it is as it was. That answer is free of the rate limit."""
        headers, data = self._send("GET", path, headers={"If-None-Match": etag} if etag else {})
        return headers.get("etag", etag), data

    def find(self, path: str) -> Any:
        """None for a 404, which is also GitHub's answer about what the App may not see."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def all(self, path: str, under: str | None = None, **query: str | int) -> list[Any]:
        headers, page = self._send("GET", path, parameters={**query, "per_page": 100})
        items = list(page[under] if under else page)
        while following := _NEXT_PAGE.search(headers.get("link", "")):
            headers, page = self._send("GET", following[1])
            items += page[under] if under else page
        return items

    def write(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        return self._send(method, path, input=body)[1]
