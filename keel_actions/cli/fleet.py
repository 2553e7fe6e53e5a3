"""The tasks of `keel fleet`, each with only the credentials and the imports that it needs."""

import json
import os
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from keel_actions.cli.maintainer import Maintainer
from keel_actions.cli.options import in_actions, today
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.files import replace_file
from keel_actions.core.report import Report
from keel_actions.core.text import nearest, shown
from keel_actions.fleet.codes import APP_UNUSABLE
from keel_actions.fleet.inventory import FLEET_FOLDER, Enrolment, load_fleet
from keel_actions.git.repository import Repository

if TYPE_CHECKING:
    from keel_actions.fleet.app import App
    from keel_actions.fleet.cloud import Cloud
    from keel_actions.fleet.round import Round

# What each task's token may write. It may read contents too.
WRITES = {
    "sweep": ("administration", "checks", "pull_requests"),
    "onboard": ("administration", "contents", "pull_requests", "workflows"),
    "upgrade": ("contents", "pull_requests", "workflows"),
    "release": ("administration", "contents", "workflows"),
}


@dataclass
class Headquarters:
    args: Namespace
    terminal: Terminal

    @cached_property
    def _maintainer(self) -> Maintainer:
        return Maintainer(self.args)

    @cached_property
    def _root(self) -> Path:
        """In Actions the policy is the running release's, and the inventory is the checkout's."""
        if file := self.args.platform or self._maintainer.nearest_file:
            return Path(file).parent
        raise USAGE.error("This is not the platform's repository.", "Run this in a clone of it.")

    def _agents(self) -> dict[str, Enrolment]:
        agents = load_fleet(self._root)
        for name in self.args.agent:
            if name not in agents:
                guess = f" The nearest is {nearest(name, agents)}." if agents else ""
                raise USAGE.error(f"There is no agent {shown(name)}.{guess}", f"See {FLEET_FOLDER}/.")
        return {name: agents[name] for name in self.args.agent or agents}

    def _app(self) -> "App":
        from keel_actions.fleet.app import KEY_VARIABLE, App

        # Taken out, so that no program which reads a team's files inherits it.
        key, platform = os.environ.pop(KEY_VARIABLE, "").strip(), self._maintainer.platform
        if platform.app_id is None or not key:
            raise APP_UNUSABLE.error(
                f"{KEY_VARIABLE} is not set." if platform.app_id else "platform.yaml has no app_id.",
                f"Set app_id in platform.yaml and release that, since fleet.yml runs v1. Put the App's key in"
                f" {KEY_VARIABLE}. To register one:\n"
                "  keel fleet app",
            )
        access = "read" if self.args.dry_run else "write"
        permissions = {"contents": "read", **dict.fromkeys(WRITES[self.args.task], access)}
        if self.args.dry_run:
            # It has no level for reading.
            permissions.pop("workflows", None)
        if self.args.task in ("sweep", "onboard"):
            # Without it GitHub hides a ruleset's bypass actors.
            permissions["administration"] = "write"
        url = os.environ.get("GITHUB_API_URL", "https://api.github.com")
        return App(platform.app_id, key, platform.repository.partition("/")[0], url, permissions)

    def _cloud(self) -> "Cloud | None":
        platform = self._maintainer.platform
        if platform.aws is None or self.args.task == "release":
            return None
        from keel_actions.fleet.cloud import Cloud
        from keel_actions.targets.aws.names import Names
        from keel_actions.targets.aws.oidc import Job
        from keel_actions.targets.aws.platform_workflow import PlatformWorkflow
        from keel_actions.targets.aws.target import AwsTarget

        if in_actions() and not self.args.profile:
            actor = PlatformWorkflow(Names(platform), Job(dict(os.environ)))
            return Cloud(AwsTarget(Names(platform), None, actor), actor.stacks())
        return self._maintainer.cloud()

    def _round(self) -> "Round":
        from keel_actions.fleet.round import Round

        agents, app, platform = self._agents(), self._app(), self._maintainer.platform
        # Now, so that a wrong key shows even while the fleet is empty.
        app.token()
        return Round(platform, agents, app, self._cloud(), today(), self.args.dry_run, self.terminal)

    def _template(self, agent: Enrolment) -> Mapping[str, bytes]:
        from keel_actions.scaffold.template import personalised, starting_files

        files = personalised(starting_files(None), agent.name, self._maintainer.platform)
        # The team adds the later environments when it is ready for their tiers.
        swaps = {
            b"environments: [development]": f"environments: [{agent.environments[0]}]",
            b"branches: [main]": f"branches: [{agent.default_branch}]",
        }
        for old, new in swaps.items():
            files = {path: data.replace(old, new.encode()) for path, data in files.items()}
        return files

    def sweep(self) -> Report:
        from keel_actions.fleet.sweep import sweep

        return sweep(self._round(), afresh=self.args.afresh)

    def onboard(self) -> Report:
        from keel_actions.fleet.onboard import onboard

        return onboard(self._round(), self._template)

    def upgrade(self) -> Report:
        from keel_actions.fleet.upgrades import upgrade

        return upgrade(self._round())

    def release(self) -> Report:
        from keel_actions.fleet.publishing import release

        commit = Repository.holding(self._root).commit("HEAD")
        return release(self._round(), commit, accept_breaks=self.args.accept_breaks)

    def rule(self) -> Report:
        from keel_actions.fleet.stewards import PolicyChange, released_tag
        from keel_actions.seats.ssh import SigningKey

        own = Repository.holding(self._root)
        tag = released_tag(own.text("for-each-ref", "--format=%(refname)", "refs/tags").split())
        if tag is None:
            raise USAGE.error("This clone has no release to compare with.", "Run: git fetch --tags --force")
        change = PolicyChange(own.tree(tag), own.working_tree())
        if not change.loosened:
            return Report("Rule", headline=f"nothing in platform.yaml loosens since {tag}")
        # However many there are: nobody should sign a loosening that they were not shown.
        Terminal(self.terminal.out, self.terminal.err, verbose=True).table(change.table)
        if self.args.dry_run:
            return Report("Rule (dry run)", headline="signed nothing")
        files = change.signed_by(SigningKey.named(self.args.key, own), self.args.message, today())
        for path, data in files.items():
            replace_file(own.root / path, data)
        return Report(
            "Rule",
            headline="signed 1 ruling",
            next_step="git add rulings, and commit",
            data={"files": [*files]},
        )

    def app(self) -> Report:
        manifest = json.loads((self._root / FLEET_FOLDER / "app-manifest.json").read_bytes())
        repository = self._maintainer.platform.repository
        owner, server = repository.partition("/")[0], "https://github.com"
        settings = {
            "name": f"{manifest['name']}-{owner}"[:34],
            "description": manifest["description"],
            "url": f"{server}/{repository}",
            "public": json.dumps(manifest["public"]),
            "events[]": manifest["default_events"],
            **manifest["default_permissions"],
        }
        link = f"{server}/organizations/{owner}/settings/apps/new?{urlencode(settings, doseq=True)}"
        next_step = "Open the link as an owner of the organisation, and go on as docs/fleet.md says."
        return Report("App", text=link, next_step=next_step, data={"url": link})
