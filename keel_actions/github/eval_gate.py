"""The eval-gate action. In agent.yml it always runs, and answers for the jobs that did not."""

from pathlib import Path
from typing import Any

from keel_actions.core.digests import digest_of
from keel_actions.core.report import Report
from keel_actions.github.actions import model_group
from keel_actions.github.codes import ARTIFACT_REPLACED, FORK, JOB_UNFINISHED
from keel_actions.github.event import Trigger
from keel_actions.github.step import Call, Step, wrong_input
from keel_actions.policy.platform import Stage

_TITLE = "eval-gate"


def _require_success(jobs: dict[str, Any], name: str) -> None:
    if (result := jobs[name]["result"]) != "success":
        raise JOB_UNFINISHED.error(
            f"The {name} job did not succeed ({result}).",
            f"Do what the {name} job's summary says. If it has none, run all jobs again.",
        )


def _nothing_to_ask(call: Call, jobs: dict[str, Any]) -> str | None:
    """Why the gate passes without asking a golden, if it does."""
    stage, checked = call.platform.stage, jobs["platform-check"]["outputs"]
    if call.event.trigger is Trigger.MERGE and stage is Stage.SHIP:
        _require_success(jobs, "release")
        return "The release job has this commit's verdict."
    if stage is Stage.CHECK or call.event.trigger is Trigger.MERGE or checked.get("recovery-only") == "true":
        _require_success(jobs, "platform-check")
        if stage is Stage.CHECK:
            return "No golden was asked: the platform's stage does not include the eval."
        if call.event.trigger is Trigger.MERGE:
            return "No golden was asked: at this stage that happens before the merge."
        return "No golden was asked: rulings alone judge a change to seats, keys, environments or retirement."
    if checked.get("eval-can-run") != "true":
        raise JOB_UNFINISHED.error(
            "No golden was asked, since the check found more than missing rulings, or did not finish.",
            "Do what the platform-check job's summary says.",
        )
    return None


def _shard_files(call: Call, jobs: dict[str, Any]) -> list[Path]:
    folder = Path(call.input("shard-folder"))
    if not jobs:
        files = sorted(folder.glob("shard-*.json"))
        if not files:
            raise wrong_input("shard-folder", str(folder), "the folder that holds the shards' files")
        return files
    _require_success(jobs, "ask")
    # Any job of the run can replace an artifact, but none can change another job's outputs.
    digests = {name: digest for name, digest in jobs["ask"]["outputs"].items() if digest}
    files = [folder / f"{name}.json" for name in sorted(digests)]
    for file in files:
        if not file.is_file() or digest_of(file.read_bytes()) != digests[file.stem]:
            raise ARTIFACT_REPLACED.error(
                f"{file.name} is not the file that its job wrote.",
                "Run all jobs again, and let no other job of the calling workflow touch Keel's artifacts.",
            )
    return files


def _shard_options(call: Call, jobs: dict[str, Any]) -> list[str]:
    if shard := call.input("shard"):
        file = Path(call.input("shard-folder"), f"shard-{shard.partition('/')[0]}.json")
        return [f"--shard={shard}", f"--out={file}"]
    if jobs["platform-check"]["outputs"].get("matrix") if jobs else call.input("shard-folder"):
        return ["--merge", *map(str, _shard_files(call, jobs))]
    return []


def eval_gate(call: Call) -> Step | Report:
    command = ["eval", *call.options("concurrency", "junit")]
    if call.input("url"):
        headers = [f"--header={line.strip()}" for line in call.input("headers").splitlines() if line.strip()]
        command += [*call.options("url", "request", "answer-path"), *headers]
        return Step([*command, *_shard_options(call, {})], "url")
    call.note_stage()
    call.accepted_trigger()
    jobs = call.jobs()
    if jobs and (reason := _nothing_to_ask(call, jobs)):
        return Report(_TITLE, headline=reason)
    if call.event.from_fork:
        raise FORK.error(
            "This pull request comes from a fork, and GitHub gives a fork no credentials to ask the goldens.",
            "A writer reads the change, pushes it to a branch here, and opens a pull request from that:\n"
            f"  gh pr checkout {call.event.ref.split('/')[2]}\n  git push origin HEAD",
        )
    command += [f"--head={call.event.commit}", *(["--target=aws"] if call.platform.aws else [])]
    return Step([*command, *_shard_options(call, jobs)], model_group(call.platform), needs_box=True)
