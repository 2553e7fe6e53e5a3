"""The eval-gate action. In agent.yml it always runs, and answers for the jobs that did not."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keel_actions.core.digests import digest_of
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.github.actions import model_group
from keel_actions.github.codes import ARTIFACT_REPLACED, FORK, JOB_UNFINISHED, TRIGGER_REFUSED
from keel_actions.github.event import Event, Trigger
from keel_actions.github.step import Call, Step
from keel_actions.policy.platform import Stage

_TITLE = "eval-gate"


def _unfinished(job: str, result: str) -> KeelError:
    return JOB_UNFINISHED.error(
        f"The {job} job did not succeed ({result}).",
        f"Do what the {job} job's summary says. If it has none, run all jobs again.",
    )


def _require_success(jobs: dict[str, Any], name: str) -> None:
    if jobs[name]["result"] != "success":
        raise _unfinished(name, jobs[name]["result"])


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


def _shard_files(folder: Path, job: dict[str, Any]) -> list[Path]:
    """A shard that is RED fails its job, and still leaves a file. The merge finds a missing one."""
    digests = {name: digest for name, digest in job["outputs"].items() if digest}
    if job["result"] not in ("success", "failure") or not digests:
        raise _unfinished("ask", job["result"])
    files = [folder / f"{name}.json" for name in sorted(digests)]
    # Any job of the run can replace an artifact, but none can change another job's outputs.
    for file in files:
        if not file.is_file() or digest_of(file.read_bytes()) != digests[file.stem]:
            raise ARTIFACT_REPLACED.error(
                f"{file.name} is not the file that its job wrote.",
                "Run all jobs again, and let no other job of the calling workflow touch Keel's artifacts.",
            )
    return files


def _merge(call: Call, options: Sequence[str | Path]) -> Step:
    return Step(["eval", *call.options("junit"), *map(str, options)], "release")


def _ask(call: Call, options: list[str], group: str, *, needs_box: bool = False) -> Step:
    command, file = ["eval", *call.options("concurrency", "junit"), *options], None
    if shard := call.input("shard"):
        file = Path(call.input("shard-folder"), f"shard-{shard.partition('/')[0]}.json")
        command += [f"--shard={shard}", f"--out={file}"]
    return Step(command, group, needs_box=needs_box, shard_file=file)


def _refuse_to_run_code(event: Event) -> None:
    if event.trigger is Trigger.MERGE:
        raise TRIGGER_REFUSED.error(
            "An agent's code never runs in a job of the default branch, which can hold the deploy role.",
            "Run this action on pull_request, or give it the url of a running agent.",
        )
    if event.from_fork:
        raise FORK.error(
            "This pull request comes from a fork, and GitHub gives a fork no credentials to ask the goldens.",
            "A writer reads the change, pushes it to a branch here, and opens a pull request from that:\n"
            f"  gh pr checkout {event.ref.split('/')[2]}\n  git push origin HEAD",
        )


def eval_gate(call: Call) -> Step | Report:
    jobs, folder = call.jobs(), call.input("shard-folder")
    if folder and not jobs and not call.input("shard"):
        return _merge(call, [f"--merge={folder}"])
    if call.input("url"):
        return _ask(call, call.options("url", "request", "answer-path", "timeout"), "url")
    call.note_stage()
    call.accepted_trigger()
    if jobs and (reason := _nothing_to_ask(call, jobs)):
        return Report(_TITLE, headline=reason)
    _refuse_to_run_code(call.event)
    on_aws = call.platform.aws is not None
    options = [f"--head={call.event.commit}", *(["--target=aws"] if on_aws else [])]
    if jobs and jobs["platform-check"]["outputs"].get("matrix"):
        files = _shard_files(Path(folder), jobs["ask"])
        return _merge(call, [*options, "--merge", *files])
    return _ask(call, options, model_group(call.platform), needs_box=True)
