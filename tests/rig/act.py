"""Runs an agent repository's own workflows under act, against a copy of this platform, with no network.

    act = Act(folder)                       # or Act(folder, platform_file=rig.platform_file)
    run = act.pull_request(repo)            # the checked-out branch of an AgentRepo, merged into main
    run = act.push(repo, env=..., servers=[rig.url])
    run.jobs == {"platform-check": "success", ...};  run.summaries["eval-gate"];  run.log

act does not enforce `permissions`, so tests/github/test_workflow_files.py reads those from the files.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from keel_actions.core.digests import digest_of
from keel_actions.core.files import cached_folder
from tests.rig import act_standins
from tests.rig.act_network import run_offline
from tests.rig.github import REPOSITORY, REPOSITORY_ID, TOKEN, pull_request_payload, push_payload
from tests.support.cli import ROOT
from tests.support.programs import need

PLATFORM = "platform/keel"
_PLATFORM_FOLDERS = (".github", "actions", "examples", "keel_actions", "requirements", "template-repo")
_THIRD_PARTY = re.compile(r"uses: (actions/([\w-]+)@[0-9a-f]{40})")
_CHATTER = ("LocalRepositoryCache", "⭐", "  ✅", "  ⚙  Summary", "Unable to interpolate")
_OFFLINE = (
    *("--action-offline-mode", "--pull=false", "--no-skip-checkout", "--container-daemon-socket", "-"),
    *("--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
    *("--platform", "ubuntu-24.04=-self-hosted"),
)


def wheels(groups=("release", "harness")):
    """A folder with each wheel of these groups, downloaded once for a lock."""
    locks = [ROOT / "requirements" / f"{group}.txt" for group in groups]
    # A bundle takes nothing newer than glibc 2.28, and pip would pick the newest that this machine runs.
    tags = [f"--platform=manylinux_2_{minor}_{platform.machine()}" for minor in range(28, 16, -1)]
    tags = [*tags, f"--platform=manylinux2014_{platform.machine()}"] if sys.platform == "linux" else []
    options = [*tags, *(f"--requirement={lock}" for lock in locks)]

    def download(folder):
        command = [base_python(), "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
        subprocess.run([*command, *options, "--dest", folder], check=True)

    key = digest_of(b"".join([f"{sys.version}{tags}".encode(), *(lock.read_bytes() for lock in locks)]))
    return cached_folder("test-wheels", key, download)


def base_python():
    """The interpreter outside the tests' virtual environment, which stands for the runner's python3."""
    return Path(sys.executable).resolve()


def offline_installers(folder):
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(folder),
    }


def merge_commit(repo):
    """As on GitHub, a pull request runs on a merge of its branch into main that no branch holds."""
    tree = repo.git("merge-tree", "--write-tree", "main", "HEAD")
    merge = repo.git("commit-tree", tree, "-p", "main", "-p", "HEAD", "-m", "Merge the pull request")
    repo.git("update-ref", "refs/pull/1/merge", merge)
    return merge


@dataclass
class Run:
    """`jobs` has each job that ran. A matrix job has one entry a leg, named as act names it."""

    code: int
    artifacts: Path
    log: str = ""
    jobs: dict = field(default_factory=dict)
    summaries: dict = field(default_factory=dict)
    # By job: what its steps set.
    outputs: dict = field(default_factory=dict)

    @classmethod
    def of(cls, done, artifacts):
        run = cls(done.returncode, artifacts)
        for line in done.stdout.splitlines():
            entry = json.loads(line) if line.startswith("{") else {"msg": line}
            job = entry.get("job", "").strip().rpartition("/")[2]
            if entry.get("level") != "debug" and not entry["msg"].startswith(_CHATTER):
                run.log += f"[{job}] {entry['msg'].rstrip()}\n"
            if entry.get("jobResult") in ("success", "failure"):
                run.jobs[job] = entry["jobResult"]
            if entry.get("command") == "set-output":
                run.outputs.setdefault(job, {})[entry["name"]] = entry["arg"]
            # act reports a composite action's summary twice.
            if entry.get("command") == "summary" and entry["content"] not in run.summaries.get(job, ""):
                run.summaries[job] = run.summaries.get(job, "") + entry["content"]
        return run


class Act:
    """Share one across tests: its runs share what the actions install."""

    def __init__(self, folder, *, platform_file=ROOT / "platform.yaml", groups=("release", "harness")):
        self.folder, self.platform = folder, folder / "platform"
        self._act, self._bwrap = need("act"), need("bwrap")
        self._repositories = {f"{PLATFORM}@v1": self.platform}
        self._copy_platform()
        self.use_platform(platform_file.read_text())
        programs = folder / "bin"
        programs.mkdir()
        (programs / "python3").symlink_to(base_python())
        (programs / "bwrap").symlink_to(self._bwrap)
        self._environ = {
            "PATH": os.pathsep.join([str(programs), os.defpath]),
            "HOME": str(folder),
            "ACT_DISABLE_VERSION_CHECK": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **offline_installers(wheels(groups)),
        }

    def use_platform(self, text):
        (self.platform / "platform.yaml").write_text(text)

    def _copy_platform(self):
        for name in _PLATFORM_FOLDERS:
            shutil.copytree(ROOT / name, self.platform / name)
        shutil.copy(ROOT / "action.yml", self.platform)
        for workflow in (self.platform / ".github" / "workflows").iterdir():
            # act knows neither `$/` nor `queue`.
            text = re.sub(r"uses: \$(/\S+|(?=/))/?", rf"uses: {PLATFORM}\1@v1", workflow.read_text())
            workflow.write_text(text.replace("queue: max", ""))
            for pinned, name in _THIRD_PARTY.findall(text):
                if name in act_standins.INPUTS:
                    standin = self._repositories[pinned] = self.folder / "standins" / name
                    standin.mkdir(parents=True, exist_ok=True)
                    (standin / "action.yml").write_text(act_standins.action_file(name))

    def pinned(self, name):
        """What a workflow's `uses:` says to get this third-party action's stand-in."""
        return next(pin for pin in self._repositories if pin.startswith(f"actions/{name}@"))

    def pull_request(self, repo, *, fork=False, **options):
        return self.run(repo, "pull_request", pull_request_payload(fork=fork), merge_commit(repo), **options)

    def push(self, repo, **options):
        commit = repo.git("rev-parse", "main")
        payload = push_payload(commit, before=repo.git("rev-parse", "main~"))
        return self.run(repo, "push", payload, commit, **options)

    def run(self, repo, event, payload, commit, *, env=None, servers=()):
        """`env` reaches every job. `servers` are the loopback URLs that jobs can reach."""
        scratch = Path(tempfile.mkdtemp(dir=self.folder, prefix="run-"))
        (scratch / "event.json").write_text(json.dumps(payload))
        (scratch / "artifacts").mkdir()
        repo.git("worktree", "add", "--quiet", "--detach", str(scratch / "caller"), commit)
        variables = {
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REPOSITORY_ID": str(REPOSITORY_ID),
            "GITHUB_API_URL": "http://127.0.0.1:1",
            "SHA_REF": commit,
            "STANDIN_ORIGIN": repo.root.as_uri(),
            "STANDIN_ARTIFACTS": str(scratch / "artifacts"),
            **(env or {}),
        }
        command = [
            *(self._act, event, "--json", "--eventpath", scratch / "event.json", *_OFFLINE),
            *("--secret", f"GITHUB_TOKEN={TOKEN}", "--action-cache-path", scratch / "act"),
            *(f"--local-repository={name}={folder}" for name, folder in self._repositories.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        done = run_offline(
            self._bwrap,
            command,
            ports=[urlsplit(url).port for url in servers],
            cwd=scratch / "caller",
            env=self._environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Run.of(done, scratch / "artifacts")
