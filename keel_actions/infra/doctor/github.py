"""What the platform needs of GitHub."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from http import HTTPStatus
from typing import Any

from github import Auth, Github, GithubException

from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import Finding
from keel_actions.github.people import People
from keel_actions.infra.agent_stacks import Enrolled
from keel_actions.infra.codes import SETUP_MISSING, SETUP_UNSEEN
from keel_actions.infra.doctor.examine import Check
from keel_actions.policy.platform import Platform

_TAG = "refs/tags/v1"
_SIGN_IN = "Run it with an organisation owner's token:\n  GH_TOKEN=$(gh auth token) keel doctor"


def _covers_tag(ruleset: Mapping[str, Any]) -> bool:
    def names_it(patterns: Sequence[str]) -> bool:
        return any(pattern == "~ALL" or fnmatchcase(_TAG, pattern) for pattern in patterns)

    refs = ruleset["conditions"]["ref_name"]
    return ruleset["enforcement"] == "active" and names_it(refs["include"]) and not names_it(refs["exclude"])


@dataclass
class _Organisation:
    platform: Platform
    environ: Mapping[str, str]

    @cached_property
    def _api(self) -> Github:
        person = People.of_person(self.environ, self.platform.repository)
        if person is None:
            raise SETUP_UNSEEN.error("With no token, Keel could not look at GitHub.", _SIGN_IN)
        return Github(
            base_url=person.api_url, auth=Auth.Token(person.token), retry=0, seconds_between_requests=None
        )

    def _get(self, path: str, *, absent_is_an_answer: bool = False) -> Any:
        """GitHub also answers 404 for what a token may not see."""
        try:
            return self._api.requester.requestJsonAndCheck("GET", path)[1]
        except GithubException as error:
            if absent_is_an_answer and error.status == HTTPStatus.NOT_FOUND:
                return None
            raise SETUP_UNSEEN.error(f"GitHub answered GET {path} with {error.status}.", _SIGN_IN) from error
        except OSError as error:
            raise SETUP_UNSEEN.error(
                "GitHub could not be reached.", "Check the network, and run it again."
            ) from error

    @cached_property
    def _own(self) -> tuple[str, Any]:
        path = f"/repos/{self.platform.repository}"
        return path, self._get(path)

    def repository(self) -> Iterator[Finding]:
        (path, found), aws = self._own, self.platform.aws
        if found["full_name"] != self.platform.repository:
            message = f"GitHub spells this repository {found['full_name']}, and the roles' trust is exact."
            yield SETUP_MISSING.finding(message, f"Run: keel platform init --repo {found['full_name']}")
        for key, value in (("repository_id", str(found["id"])), ("default_branch", found["default_branch"])):
            if aws and getattr(aws, key) != value:
                message = f"aws.{key} is not GitHub's, so this repository's workflows get no role."
                yield SETUP_MISSING.finding(message, f"Set it to {value}, and apply.", path="platform.yaml")
        if found["private"] and self._get(f"{path}/actions/permissions/access")["access_level"] == "none":
            yield SETUP_MISSING.finding(
                "No other repository may call this one's workflows.",
                "Under Settings, Actions, General, Access, open it to the organisation.",
            )

    def release(self) -> Iterator[Finding]:
        found = self._get(f"{self._own[0]}/contents/platform.yaml?ref={_TAG}", absent_is_an_answer=True)
        fix = "Merge it, and release: agents run the platform as it is at the tag v1."
        if found is None:
            yield SETUP_MISSING.finding("GitHub has no tag v1 with a platform.yaml.", fix)
        elif (
            load_yaml(Platform, "v1:platform.yaml", base64.b64decode(found["content"]), mentions=200)
            != self.platform
        ):
            yield SETUP_MISSING.finding("This platform.yaml is not the one at v1.", fix, path="platform.yaml")

    def tag_protection(self) -> Iterator[Finding]:
        path = f"{self._own[0]}/rulesets"
        rulesets = (
            self._get(f"{path}/{each['id']}") for each in self._get(f"{path}?targets=tag&per_page=100")
        )
        rules = {rule["type"] for ruleset in rulesets if _covers_tag(ruleset) for rule in ruleset["rules"]}
        if not {"update", "deletion"} <= rules:
            releaser = "the App" if self.platform.app_id else "the maintainers"
            yield SETUP_MISSING.finding(
                "Anyone who can push here can move v1, and every agent's roles trust that tag.",
                f"Add a tag ruleset for v* that restricts updates and deletions to {releaser}.",
            )

    def runners(self) -> Iterator[Finding]:
        path = f"/orgs/{self.platform.repository.partition('/')[0]}/actions"
        allowed = self._get(f"{path}/permissions/self-hosted-runners")["enabled_repositories"]
        if allowed == "all":
            yield SETUP_MISSING.finding(
                "Any repository may add a self-hosted runner, which can pass for a hosted one.",
                "Under the organisation's Settings, Actions, General, Runners, disable them.",
            )
        elif allowed != "none" or self._get(f"{path}/runners")["total_count"]:
            yield SETUP_UNSEEN.finding(
                "The organisation has self-hosted runners, and Keel cannot tell that no agent may use them.",
                "See that no runner group or list of selected repositories holds an agent's.",
            )

    def bindings(self, fleet: Sequence[Enrolled]) -> Iterator[Finding]:
        for enrolled in fleet:
            found = self._get(f"/repos/{enrolled.repository}", absent_is_an_answer=not enrolled.repository_id)
            if found is None:
                yield SETUP_UNSEEN.finding(
                    f"GitHub shows no repository {enrolled.repository}.",
                    "Make it, or have the App make it: keel fleet onboard",
                    path=f"fleet/{enrolled.name}.yaml",
                )
            elif (str(found["id"]), found["default_branch"]) != (
                enrolled.repository_id,
                enrolled.default_branch,
            ):
                yield SETUP_MISSING.finding(
                    f"{enrolled.repository} has the id {found['id']}, on {found['default_branch']}.",
                    "If that is the agent's repository, set repository_id and default_branch to these.",
                    path=f"fleet/{enrolled.name}.yaml",
                )


def github_checks(platform: Platform, fleet: Sequence[Enrolled], environ: Mapping[str, str]) -> list[Check]:
    organisation = _Organisation(platform, environ)
    return [
        Check("Agents' repositories can call this one", organisation.repository),
        Check("The tag v1 has this platform.yaml", organisation.release),
        Check("The tag v1 is protected", organisation.tag_protection),
        Check("Agents cannot use self-hosted runners", organisation.runners),
        Check("The inventory's repositories are GitHub's", lambda: organisation.bindings(fleet)),
    ]
