"""The steps of agent.yml, fleet.yml and release.yml: the real actions, with each workflow's identity."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from keel_actions.policy.platform import load_platform
from keel_actions.targets.aws.names import AGENT_WORKFLOW, FLEET_WORKFLOW
from tests.rig.github import read_outputs
from tests.rig.rehearsal.organisation import PLATFORM, Mistake

_ACTIONS_APP = 15368


def _check_out(org, hosted, ref, folder):
    """Into a folder that may hold an earlier checkout, whose bytecode then stays good."""
    org.git(org.folder, "init", "--quiet", folder)
    org.git(folder, "fetch", "--quiet", hosted.folder, ref, "+refs/heads/*:refs/remotes/origin/*")
    org.git(folder, "checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
    return folder


def _platform_at(org, ref):
    own = org.hosted(PLATFORM)
    if not own.git("for-each-ref", ref):
        raise Mistake(f"{PLATFORM} has no {ref}. In its clone: git tag -f v1 && git push -f origin v1")
    code = _check_out(org, own, ref, org.rig.folder / "actions")
    platform = load_platform(code / "platform.yaml")
    # In Actions only platform.yaml says where calls go, and none may leave this machine.
    if platform.aws and platform.aws.endpoint_url != org.rig.url:
        raise Mistake(
            f"At {ref}, jobs would call the real AWS. Set aws.endpoint_url to {org.rig.url}, and release."
        )
    if platform.signing.publish_private_names:
        raise Mistake(
            f"At {ref}, jobs would call Sigstore. Unset signing.publish_private_names, and release."
        )
    return code


@dataclass
class _Run:
    code: Path
    scratch: Path
    variables: dict
    log: object

    def step(self, action, *, id_token=True, **inputs):
        """As an entry of `needs`."""
        self.log.write(f"\n== {action} {inputs.get('step') or inputs.get('command', '')}".rstrip() + "\n")
        outputs = self.scratch / "outputs"
        outputs.write_text("")
        env = {
            **os.environ,
            **{name: value for name, value in self.variables.items() if id_token or "ID_TOKEN" not in name},
            **{f"KEEL_INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
            "AWS_CONFIG_FILE": os.devnull,
            "GITHUB_OUTPUT": str(outputs),
            "PYTHONPATH": str(self.code),
            "PYTHONSAFEPATH": "1",
        }
        done = subprocess.run(
            [sys.executable, "-m", "keel_actions.cli.action", action],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        # Those lines are annotations, which repeat the findings.
        self.log.writelines(line for line in done.stdout.splitlines(True) if not line.startswith("::"))
        found = {name.replace("_", "-"): value for name, value in read_outputs(outputs).items()}
        return {"result": "failure" if done.returncode else "success", "outputs": found}


@contextmanager
def _started(org, hosted, code, event, ref, workflow, log):
    with tempfile.TemporaryDirectory(dir=org.rig.folder) as name:
        workspace = _check_out(org, hosted, ref, Path(name, "workspace"))
        claims = {
            "repository": hosted.name,
            "repository_id": str(hosted.id),
            "repository_visibility": "private",
        }
        variables = org.rig.run(
            hosted.tip(ref), event, ref=ref, job_workflow_ref=f"{PLATFORM}/{workflow}", **claims
        )
        before = hosted.git("rev-list", "--first-parent", "--skip=1", "-1", ref) if event == "push" else ""
        payload = {"repository": {"default_branch": hosted.default_branch}, "before": before}
        Path(variables["GITHUB_EVENT_PATH"]).write_text(json.dumps(payload))
        token = org.github.issue_token({"contents": "read"})
        yield _Run(
            code, Path(name), {**variables, "GITHUB_TOKEN": token, "GITHUB_WORKSPACE": str(workspace)}, log
        )


def _release(run):
    bundle = run.scratch / "bundle.zip"
    built = run.step("build-sign", id_token=False, step="build", bundle=bundle)
    given = {"bundle": bundle, "digest": built["outputs"].get("digest", "")}
    if built["result"] == "success":
        run.step("build-sign", step="sign", **given)
    return run.step("deploy", **given)


def run_agent(org, hosted, pull, log):
    """For the pull request, or with none for the default branch's newest push. True if every job passed."""
    if pull:
        hosted.merge_commit(pull)
        event, ref = "pull_request", f"refs/pull/{pull['number']}/merge"
    else:
        event, ref = "push", f"refs/heads/{hosted.default_branch}"
    code = _platform_at(org, "refs/tags/v1")
    with _started(org, hosted, code, event, ref, AGENT_WORKFLOW, log) as run:
        script = Path(run.variables["GITHUB_WORKSPACE"], "offline-model.yaml")
        org.rig.script = script.read_bytes() if script.is_file() else None
        jobs = {"platform-check": run.step("platform-check", id_token=False)}
        if jobs["platform-check"]["outputs"].get("release") == "true":
            jobs["release"] = _release(run)
        jobs["eval-gate"] = run.step("eval-gate", needs=json.dumps(jobs))
    for name, job in jobs.items():
        hosted.check_runs.append(
            {
                "id": next(org.github.ids),
                "app": {"id": _ACTIONS_APP},
                "name": f"keel / {name}",
                "head_sha": pull["sha"] if pull else hosted.tip(ref),
                "conclusion": job["result"],
                "output": {"title": job["outputs"].get("verdict", "")},
            }
        )
    return all(job["result"] == "success" for job in jobs.values())


def run_platform(org, workflow, inputs, log):
    """fleet.yml runs v1 on the default branch's inventory; release.yml, that branch without its tests."""
    own = org.hosted(PLATFORM)
    ref = f"refs/heads/{own.default_branch}"
    is_fleet = workflow == "fleet.yml"
    task = inputs.pop("task", "sweep") if is_fleet else "release"
    switches = ("dry-run",) if is_fleet else ("dry-run", "accept-breaks")
    if is_fleet and task not in ("sweep", "onboard", "upgrade"):
        raise Mistake(f"fleet.yml has no task {task}. It has sweep, onboard and upgrade.")
    for name, value in inputs.items():
        if name not in switches or value not in ("true", "false"):
            raise Mistake(f"{workflow} takes no {name}={value}. Give true or false to: {', '.join(switches)}")
    command = " ".join(["fleet", task, *(f"--{name}" for name, value in inputs.items() if value == "true")])
    code = _platform_at(org, "refs/tags/v1" if is_fleet else ref)
    with _started(org, own, code, "workflow_dispatch", ref, f"{FLEET_WORKFLOW}@{ref}", log) as run:
        run.variables |= {**org.secrets, "XDG_CACHE_HOME": str(org.rig.folder / "cache")}
        return run.step("keel", id_token=is_fleet, command=command)["result"] == "success"
