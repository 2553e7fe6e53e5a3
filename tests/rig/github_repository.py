"""A repository of the App's GitHub stand-in: real git behind smart HTTP, and what people do to it."""

import gzip
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.rig.server import Response


@dataclass
class Hosted:
    id: int
    name: str
    folder: Path
    default_branch: str = "main"
    # Fields of its description that a test sets, such as `archived`.
    facts: dict = field(default_factory=dict)
    pulls: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    check_runs: list = field(default_factory=list)
    rulesets: dict = field(default_factory=dict)
    writers: set = field(default_factory=set)
    releases: dict = field(default_factory=dict)
    immutable_releases: bool = False
    # Who else may call its workflows.
    access_level: str = "none"

    def git(self, *arguments):
        done = subprocess.run(
            ["git", "-C", self.folder, *map(str, arguments)], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def tip(self, ref="main"):
        return self.git("rev-parse", ref)

    def read(self, ref, path):
        return self.git("show", f"{ref}:{path}")

    def serve(self, request, service):
        """Git's smart HTTP protocol."""
        command = ["git", "-c", "uploadpack.allowReachableSHA1InWant=true", service[4:], "--stateless-rpc"]
        version = request.headers.get("Git-Protocol", "")
        body = gzip.decompress(request.body) if request.headers.get("Content-Encoding") else request.body
        opening, kind = b"", "result"
        if request.method == "GET":
            command, kind = [*command, "--advertise-refs"], "advertisement"
            line = f"# service={service}\n"
            opening = f"{len(line) + 4:04x}{line}0000".encode()
        env = {"PATH": os.environ["PATH"], "GIT_PROTOCOL": version, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run([*command, self.folder], input=body, env=env, capture_output=True)
        if service == "git-receive-pack":
            self.follow_branches()
        if done.returncode and not done.stdout:
            return Response(500, done.stderr)
        return Response(200, opening + done.stdout, {"Content-Type": f"application/x-{service}-{kind}"})

    def follow_branches(self):
        for pull in self.open_pulls:
            if pull["branch"]:
                pull["sha"] = self.tip(f"refs/heads/{pull['branch']}")
            self.git("update-ref", f"refs/pull/{pull['number']}/head", pull["sha"])

    def take(self, repo, branch="main"):
        """As a forced push of the clone's HEAD."""
        self.git("fetch", "--quiet", repo.root, f"+HEAD:refs/heads/{branch}")
        self.follow_branches()
        return self.tip(branch)

    @property
    def open_pulls(self):
        return [pull for pull in self.pulls if pull["state"] == "open"]

    def open_pull(self, branch, base="main", title="A change", body=""):
        known = {"number": len(self.pulls) + 1, "state": "open", "merged_at": None}
        self.pulls.append({**known, "branch": branch, "base": base, "title": title, "body": body})
        self.follow_branches()
        return self.pulls[-1]

    def propose(self, repo, branch="change", base="main"):
        self.take(repo, branch)
        return self.open_pull(branch, base)

    def merge_commit(self, pull):
        """What refs/pull/N/merge, or a merge queue, would hold."""
        tree = self.git("merge-tree", "--write-tree", self.default_branch, pull["sha"])
        commit = self.git("commit-tree", tree, "-p", self.default_branch, "-p", pull["sha"], "-m", "Merge")
        self.git("update-ref", f"refs/pull/{pull['number']}/merge", commit)
        return commit

    def newest_run(self, sha, name, app):
        runs = (run for run in reversed(self.check_runs) if (run["head_sha"], run["name"]) == (sha, name))
        return next((run for run in runs if app in (None, run["app"]["id"])), None)

    def unmet(self, pull):
        """The required checks that stand in the way of a merge."""
        required = [
            check
            for ruleset in self.rulesets.values()
            for rule in ruleset["rules"]
            if ruleset["enforcement"] == "active" and rule["type"] == "required_status_checks"
            for check in rule["parameters"]["required_status_checks"]
        ]
        runs = {
            each["context"]: self.newest_run(pull["sha"], each["context"], each.get("integration_id"))
            for each in required
        }
        passing = ("success", "neutral", "skipped")
        return {name for name, run in runs.items() if not (run and run["conclusion"] in passing)}

    def merge(self, pull, *, bypassing=False):
        assert bypassing or not self.unmet(pull), self.unmet(pull)
        commit = self.merge_commit(pull)
        self.git("update-ref", f"refs/heads/{self.default_branch}", commit)
        pull |= {"state": "closed", "merged_at": "2027-01-02T00:00:00Z"}
        return commit
