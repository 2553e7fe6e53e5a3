"""One task's round of the fleet: what it has to work with, what it did, and what went wrong where."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from keel_actions.check.change import Vouch
from keel_actions.check.trust import vouch_by
from keel_actions.core.failures import explain
from keel_actions.core.findings import Finding
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted
from keel_actions.fleet.app import App
from keel_actions.fleet.cloud import Cloud
from keel_actions.fleet.codes import REPOSITORY_UNSEEN
from keel_actions.fleet.inventory import FLEET_FOLDER, Enrolment
from keel_actions.fleet.remote import Remote
from keel_actions.github.people import People
from keel_actions.policy.platform import Platform


@dataclass(frozen=True)
class _People(People):
    """Asked as the App, whose token is renewed and which keeps to its own rate limit."""

    app: App

    def _get(self, path: str) -> Any:
        return self.app.find(f"/{path}")


@dataclass
class Round:
    platform: Platform
    agents: Mapping[str, Enrolment]
    app: App
    # None where platform.yaml has no aws section.
    cloud: Cloud | None
    today: date
    dry_run: bool
    progress: Progress
    deeds: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def remotes(self) -> dict[str, Remote]:
        """By id, which a rename keeps and a new repository of an old name lacks."""
        listed = self.app.all("/installation/repositories", "repositories")
        return {str(each["id"]): Remote(each, self.app.token) for each in listed}

    def named(self, repository: str) -> Remote | None:
        return next((each for each in self.remotes.values() if each.name.lower() == repository.lower()), None)

    @cached_property
    def own(self) -> Remote:
        if found := self.named(self.platform.repository):
            return found
        message = f"The App is not installed on {self.platform.repository}."
        raise REPOSITORY_UNSEEN.error(message, "Add it to the App's repositories.")

    def remote(self, agent: Enrolment) -> Remote:
        if found := self.remotes.get(agent.repository_id or ""):
            return found
        raise REPOSITORY_UNSEEN.error(
            f"The App sees no repository with the id {agent.repository_id}.",
            f"Add {agent.repository} to the App's repositories, or correct repository_id.",
        )

    def in_service(self) -> list[Enrolment]:
        """Nothing can be merged into an archived repository, or written to one that is not bound."""
        agents = []
        for agent in self.agents.values():
            remote = self.remotes.get(agent.repository_id or "")
            if agent.repository_id is None:
                self.notes.append(f"{agent.name} is left out until it has a repository_id.")
            elif remote and remote.described.get("archived"):
                self.notes.append(f"{agent.name} is left out: its repository is archived.")
            else:
                agents.append(agent)
        return agents

    def vouch(self, agent: Enrolment) -> Vouch:
        people = _People(self.app.url, self.remote(agent).name, "", self.app)
        return vouch_by(people.published_signing_keys, people.can_write, lambda: agent.security_holder)

    def do(self, subject: str, deed: str, action: Callable[..., object], *given: object) -> None:
        """Every change to GitHub passes through here, which is what makes a run dry."""
        if not self.dry_run:
            action(*given)
        self.deeds.append((subject, deed))

    def blame(self, agent: Enrolment, *findings: Finding) -> None:
        for finding in findings:
            path = f"{FLEET_FOLDER}/{agent.name}.yaml"
            inside = f"{finding.place}: " if finding.path not in (None, path) else ""
            self.findings.append(replace(finding, message=inside + finding.message, path=path, line=None))

    @contextmanager
    def apart(self, agent: Enrolment) -> Iterator[None]:
        """Whatever one repository holds or does, the others are still served."""
        try:
            yield
        except Exception as error:
            self.blame(agent, *explain(error))

    def report(self, title: str, *tables: Table) -> Report:
        state = "to make" if self.dry_run else "made"
        return Report(
            f"{title} (dry run)" if self.dry_run else title,
            list(dict.fromkeys(self.findings)),
            headline=f"{counted(len(self.agents), 'agent')}, {counted(len(self.deeds), 'change')} {state}",
            notes=self.notes,
            tables=[*tables, Table(f"Changes {state}", ("Where", "What"), self.deeds)],
            data={"changed": len(self.deeds), "changes": self.deeds},
        )
