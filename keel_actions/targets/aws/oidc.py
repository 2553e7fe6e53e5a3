"""The identity that GitHub gives a job: its OIDC tokens, and what kind of run they say it is."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from keel_actions.github.codes import TRIGGER_REFUSED
from keel_actions.targets.aws.codes import AWS_CREDENTIALS
from keel_actions.targets.aws.errors import RUN_AGAIN
from keel_actions.targets.aws.names import AUDIENCE

HOSTED_RUNNER = "github-hosted"
PULL_REQUEST_EVENTS = ("pull_request", "merge_group")
_ORIGIN_CLAIMS = (
    "actor",
    "event_name",
    "job_workflow_ref",
    "job_workflow_sha",
    "ref",
    "repository",
    "repository_id",
    "run_attempt",
    "run_id",
    "runner_environment",
    "sha",
)
_ATTEMPTS = 3


class Trigger(Enum):
    PULL_REQUEST = "a pull request"
    RELEASE = "a push to the default branch"


@dataclass(frozen=True)
class Job:
    environ: Mapping[str, str] = field(repr=False)

    def token(self, audience: str) -> str:
        """A new one each time: a token lasts minutes, and a release may last longer."""
        url, secret = (self.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
        if not url or not secret:
            raise AWS_CREDENTIALS.error(
                "GitHub gives this job no OIDC token.",
                "For a fork's pull request, a writer must push the change to a branch here. "
                "Otherwise give the calling job this permission:\n  id-token: write",
            )
        request = AWSRequest("GET", url, {"Authorization": f"Bearer {secret}"}, params={"audience": audience})
        http = URLLib3Session(timeout=20, proxies=get_environ_proxies(url))
        for _ in range(_ATTEMPTS):
            try:
                reply = http.send(request.prepare())
                if reply.status_code == 200:
                    return str(json.loads(reply.content)["value"])
                cause = f"status {reply.status_code}"
            except BotoCoreError as error:
                cause = type(error).__name__
        raise AWS_CREDENTIALS.error(f"GitHub did not issue an OIDC token: {cause}.", RUN_AGAIN)

    @cached_property
    def claims(self) -> Mapping[str, str]:
        """Not verified here: they come straight from the issuer, and STS and Fulcio verify them."""
        payload = self.token(AUDIENCE).split(".")[1]
        return dict(json.loads(base64.urlsafe_b64decode(payload + "==")))

    @property
    def origin(self) -> Mapping[str, str]:
        return {name: self.claims[name] for name in _ORIGIN_CLAIMS if name in self.claims}

    @cached_property
    def trigger(self) -> Trigger:
        """The ref is not enough: pull_request_target, among others, has the default branch as its ref."""
        event, ref = self.claims["event_name"], self.claims["ref"]
        if self.claims["runner_environment"] != HOSTED_RUNNER:
            raise TRIGGER_REFUSED.error(
                "This job is on a self-hosted runner, which gets no role.",
                "Run it on a GitHub-hosted runner.",
            )
        if event in PULL_REQUEST_EVENTS:
            return Trigger.PULL_REQUEST
        if event == "push" and ref == f"refs/heads/{self._default_branch()}":
            return Trigger.RELEASE
        raise TRIGGER_REFUSED.error(
            f"A {event} run on {ref} gets no role.",
            "Call the workflow on pull_request, on merge_group, and on a push to the default branch.",
        )

    def _default_branch(self) -> str:
        event = json.loads(Path(self.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["repository"]["default_branch"])
