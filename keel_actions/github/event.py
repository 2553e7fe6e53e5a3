"""What started the workflow run, as far as it decides what Keel may do."""

import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from keel_actions.git.repository import Repository


class Trigger(Enum):
    # Content that is not on the default branch: it is judged, and never released.
    CHANGE = auto()
    MERGE = auto()
    # Among them pull_request_target, whose ref is the default branch although nothing was merged.
    REFUSED = auto()


@dataclass(frozen=True)
class Event:
    name: str
    ref: str
    commit: str
    default_branch: str
    from_fork: bool = False
    # Where a push found its branch, unless the push made it.
    before: str | None = None

    @classmethod
    def of_run(cls, environ: Mapping[str, str]) -> "Event":
        payload = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        repository = payload.get("repository", {})
        # A fork that has since been deleted is null.
        source = (payload["pull_request"]["head"]["repo"] or {}) if "pull_request" in payload else repository
        before = payload.get("before", "")
        return cls(
            environ["GITHUB_EVENT_NAME"],
            environ["GITHUB_REF"],
            environ["GITHUB_SHA"],
            repository.get("default_branch", ""),
            from_fork=source.get("id") != repository.get("id"),
            before=before if before.strip("0") else None,
        )

    @property
    def trigger(self) -> Trigger:
        if self.name not in ("pull_request", "merge_group", "push") or not self.default_branch:
            return Trigger.REFUSED
        if self.ref != f"refs/heads/{self.default_branch}":
            return Trigger.CHANGE
        # A pull request that closes by merging has that ref too, and with it the deploy role's trust.
        return Trigger.MERGE if self.name == "push" else Trigger.REFUSED

    @property
    def protected_ref(self) -> str:
        return f"refs/remotes/origin/{self.default_branch}"


def complete_history(repository: Repository, event: Event, environ: Mapping[str, str]) -> None:
    """actions/checkout brings one commit unless told otherwise, and rulings are judged against a branch."""
    shallow = repository.text("rev-parse", "--is-shallow-repository") == "true"
    if not shallow and repository.find_commit(event.protected_ref):
        return
    header = f"http.{environ['GITHUB_SERVER_URL']}/.extraheader"
    token = b64encode(f"x-access-token:{environ.get('GITHUB_TOKEN', '')}".encode()).decode()
    repository.run(
        *("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *(["--unshallow"] if shallow else [])),
        *("origin", f"+refs/heads/{event.default_branch}:{event.protected_ref}", event.commit),
        # The empty value drops a header that the checkout kept: GitHub refuses two.
        env={
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": header,
            "GIT_CONFIG_VALUE_0": "",
            "GIT_CONFIG_KEY_1": header,
            "GIT_CONFIG_VALUE_1": f"AUTHORIZATION: basic {token}",
        },
    )
