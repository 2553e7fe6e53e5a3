"""The little of `gh` that the guides use, and `rig`, for what is done in an editor, a browser or a runner."""

import io
import re
from argparse import ArgumentParser
from dataclasses import dataclass, field
from pathlib import Path

from keel_actions.core.findings import KeelError
from keel_actions.fleet.app import KEY_VARIABLE
from tests.rig.rehearsal.organisation import PLATFORM, Mistake, Organisation
from tests.rig.rehearsal.workflows import run_agent, run_platform

_TAG_RULESET = {
    "name": "releases",
    "target": "tag",
    "enforcement": "active",
    "conditions": {"ref_name": {"include": ["refs/tags/v*"], "exclude": []}},
    "rules": [{"type": "update"}, {"type": "deletion"}],
}
# A top-level key of a YAML file, with what is under it.
_SETTING = r"(?m)^({}):.*\n(?:[ -].*\n)*"
_FLAG = {"action": "store_true"}
_NEEDED_FLAG = {**_FLAG, "required": True}
# The words of a command -> its method, and its arguments as argparse takes them.
COMMANDS = {}


def command(words, **arguments):
    def register(method):
        COMMANDS[tuple(words.split())] = method, arguments
        return method

    return register


class _Parser(ArgumentParser):
    def error(self, message):
        raise Mistake(f"{message}\n{self.format_usage().strip()}")


@dataclass
class Typed:
    """One command. A method that returns False has failed."""

    org: Organisation
    cwd: Path
    stdin: str
    out: io.StringIO = field(default_factory=io.StringIO)

    def run(self, words):
        """The exit code."""
        try:
            known = next((each for each in COMMANDS if tuple(words[: len(each)]) == each), None)
            if known is None:
                raise Mistake("The rig has only:\n" + "\n".join(f"  {' '.join(each)}" for each in COMMANDS))
            (method, arguments), parser = COMMANDS[known], _Parser(" ".join(known), add_help=False)
            for name, options in arguments.items():
                parser.add_argument(name, **options)
            return int(method(self, **vars(parser.parse_args(words[len(known) :]))) is False)
        except (Mistake, KeelError) as mistake:
            self.say(mistake)
            return 2

    def say(self, text):
        print(text, file=self.out)

    @property
    def hosted(self):
        origin = self.org.git(self.cwd, "remote", "get-url", "origin")
        return self.org.hosted(origin.removeprefix(f"{self.org.github.url}/").removesuffix(".git"))

    @property
    def branch(self):
        return self.org.git(self.cwd, "branch", "--show-current")

    def pull(self, named=None):
        """By number or branch; by default, that of the branch which is checked out."""
        named = named or self.branch
        for pull in self.hosted.open_pulls:
            if named in (pull["branch"], str(pull["number"])):
                return pull
        raise Mistake(f"{self.hosted.name} has no open pull request for {named}. See: gh pr list")

    @command("gh auth token")
    def token(self):
        self.say(self.org.token)

    @command("gh api", **{"path": {}, "--jq": {"choices": [".id"], "required": True}})
    def repository_id(self, path, jq):
        self.say(self.org.hosted(path.lstrip("/").removeprefix("repos/")).id)

    @command("gh secret set", name={"choices": [KEY_VARIABLE]})
    def set_secret(self, name):
        self.org.secrets[name] = self.stdin

    @command(
        "gh repo create",
        **{"name": {}, "--private": _NEEDED_FLAG, "--source": {"required": True}, "--push": _NEEDED_FLAG},
    )
    def create(self, name, source, **_):
        if name in self.org.github.repositories or not re.fullmatch(r"acme/[\w.-]+", name):
            raise Mistake(f"{name} cannot be made. Give a new name in the organisation acme, as acme/NAME.")
        self.org.git(self.cwd, "-C", source, "remote", "add", "origin", self.org.url(name))
        self.org.host(name)
        self.org.git(self.cwd / source, "push", "--quiet")

    @command("gh repo clone", name={})
    def clone(self, name):
        self.org.git(self.cwd, "clone", "--quiet", self.org.url(self.org.hosted(name).name))

    @command("gh pr create", **{"--fill": _NEEDED_FLAG})
    def open_pull(self, fill):
        hosted, branch = self.hosted, self.branch
        if branch == hosted.default_branch or not hosted.git("for-each-ref", f"refs/heads/{branch}"):
            raise Mistake(f"Commit on a branch other than {hosted.default_branch}, and push it first.")
        if any(pull["branch"] == branch for pull in hosted.open_pulls):
            raise Mistake(f"{branch} has a pull request already, which follows each push.")
        title = hosted.git("log", "-1", "--format=%s", f"refs/heads/{branch}")
        self.say(f"Opened {hosted.name}#{hosted.open_pull(branch, hosted.default_branch, title)['number']}")

    @command("gh pr list")
    def list_pulls(self):
        for pull in self.hosted.open_pulls:
            self.say(f"{pull['number']}\t{pull['title']}\t{pull['branch']}")

    @command("gh pr view", **{"named": {"nargs": "?"}, "--comments": _FLAG})
    def view(self, named, comments):
        pull = self.pull(named)
        self.say(f"{pull['title']}\n\n{pull['body']}".strip())
        for comment in self.hosted.comments if comments else ():
            if comment["on"] == pull["number"]:
                self.say(f"\n{comment['body']}")

    @command("gh pr checks", named={"nargs": "?"})
    def checks(self, named):
        hosted, pull = self.hosted, self.pull(named)
        newest = {run["name"]: run for run in hosted.check_runs if run["head_sha"] == pull["sha"]}
        for name, run in newest.items():
            self.say(f"{name}\t{run['conclusion'] or 'pending'}\t{run['output']['title']}")
        for name in sorted(hosted.unmet(pull) - newest.keys()):
            self.say(f"{name}\texpected")
        return not hosted.unmet(pull) and all(run["conclusion"] == "success" for run in newest.values())

    @command("gh pr merge", **{"named": {"nargs": "?"}, "--merge": _NEEDED_FLAG})
    def merge(self, named, merge):
        hosted, pull = self.hosted, self.pull(named)
        if unmet := hosted.unmet(pull):
            self.say(f"The ruleset requires {' and '.join(sorted(unmet))}. See: gh pr checks")
            return False
        self.say(f"Merged {hosted.name}#{pull['number']} as {hosted.merge(self._mergeable(pull))[:12]}")
        return True

    def _mergeable(self, pull):
        hosted = self.hosted
        try:
            self.org.git(hosted.folder, "merge-tree", "--write-tree", hosted.default_branch, pull["sha"])
        except Mistake:
            raise Mistake(
                f"It conflicts with {hosted.default_branch}. Merge that into it, and push."
            ) from None
        return pull

    @command(
        "gh workflow run",
        **{"workflow": {"choices": ["fleet.yml", "release.yml"]}, "-f": {"action": "append", "default": []}},
    )
    def dispatch(self, workflow, f):
        return run_platform(self.org, workflow, dict(each.partition("=")[::2] for each in f), self.out)

    @command("rig run", named={"nargs": "?"})
    def run_agent_workflow(self, named):
        if self.hosted.name == PLATFORM:
            raise Mistake("This runs agent.yml, so go to an agent's clone. For the platform: gh workflow run")
        on_default = (named or self.branch) == self.hosted.default_branch
        return run_agent(
            self.org, self.hosted, None if on_default else self._mergeable(self.pull(named)), self.out
        )

    @command("rig set")
    def set_policy(self):
        file = self.org.folder / "keel/platform.yaml"
        text, settings = (
            file.read_text(),
            list(re.finditer(_SETTING.format(r"\w+"), f"{self.stdin.strip()}\n")),
        )
        if not settings:
            raise Mistake("Give it top-level keys of platform.yaml, as in: echo 'stage: ship' | rig set")
        for setting in settings:
            old = re.search(_SETTING.format(setting[1]), text)
            start, end = old.span() if old else (len(text), len(text))
            text = text[:start] + setting[0] + text[end:]
        file.write_text(text)

    @command("rig click", things={"nargs": "+", "choices": ["tag-ruleset", "access", "runners", "mail"]})
    def click(self, things):
        own, github = self.org.hosted(PLATFORM), self.org.github
        if "tag-ruleset" in things:
            own.rulesets[1] = {"id": 1, **_TAG_RULESET}
        if "access" in things:
            own.access_level = "organization"
        if "runners" in things:
            github.self_hosted_runners = "none"
        if "mail" in things and not self.org.resources.confirm_mail():
            raise Mistake("No mail was sent. Set aws.alarm_emails, and run: keel platform apply")
