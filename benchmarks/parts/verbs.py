"""A day's other verbs on the local target, for a usual agent and for one ten times its size."""

import json
import shutil
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.page import table
from benchmarks.parts import build
from benchmarks.timing import Job, race
from keel_actions.baselines.checkov import installed
from keel_actions.core.progress import Silent
from tests.support.repos import AgentRepo, Keys

GOLDENS, ROWS, COMMITS, BUCKETS = 20, 2000, 10, 20


def prepare() -> None:
    build.prepare()
    installed(Silent())


def _write_template(file: Path, buckets: int) -> None:
    """With new names each time, since Keel keeps Checkov's answers."""
    blocks = ("BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets")
    closed = {"PublicAccessBlockConfiguration": dict.fromkeys(blocks, True)}
    resources = {
        f"B{number}": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": uuid.uuid4().hex, **closed}}
        for number in range(buckets)
    }
    file.write_text(json.dumps({"Resources": resources}))


def _change(repo: AgentRepo) -> None:
    repo.append("prompt.txt", "Be brief.\n")


def _jobs(folder: Path, times: int) -> dict[str, Job]:
    """In an order that can go round and round."""
    goldens = GOLDENS * times
    repo = inputs.unseated_agent(folder, goldens, ROWS * times).seat_and_rule()
    repo.keel("ship").ok()
    shutil.copytree(repo.root / ".keel", folder / "shipped")
    for _ in range(COMMITS * times):
        _change(repo)
        repo.rule_and_commit()
    repo.git("repack", "-adq")
    tip = repo.git("rev-parse", "HEAD")

    def rewind() -> None:
        repo.git("reset", "--quiet", "--hard", tip)
        repo.git("clean", "-fdq")
        shutil.rmtree(repo.root / ".keel")
        shutil.copytree(folder / "shipped", repo.root / ".keel")
        shutil.rmtree(folder / "export", ignore_errors=True)
        shutil.rmtree(folder / "new", ignore_errors=True)

    keel: Callable[..., Job] = partial(inputs.keel_job, repo.root)
    signed = ("-m", "Because it is right", "--key", repo.keys["me"])

    def answers(said: dict[str, Any]) -> bool:
        return said["answer"].items() >= inputs.answer(1).items()

    return {
        "ship": keel("ship", before=rewind),
        "ask": keel("ask", inputs.question(1), holds=answers),
        "runs": keel("runs"),
        "rollback": keel("rollback", *signed),
        "stop": keel("stop"),
        "resume": keel("resume", *signed),
        "audit show": keel("audit", "show"),
        "audit export": keel("audit", "export", "--export", folder / "export"),
        "build": keel("build"),
        "sign": keel("sign"),
        "verify": keel("verify"),
        "rule": keel("rule", *signed, before=partial(_change, repo)),
        "eval": keel("eval", holds=lambda said: said["passed"] == goldens),
        "golden add": keel("golden", "add", inputs.question(1).replace("09-01", "09-02")),
        "seat": keel("seat", "mara", "--key", repo.keys.public("mara"), "--seat", "product"),
        "init": keel("init", folder / "new"),
        "baseline": keel(
            *("baseline", folder / "stack.json", "--tier", "sandbox"),
            before=partial(_write_template, folder / "stack.json", BUCKETS * times),
        ),
    }


def _of_one_size(folder: Path) -> dict[str, Job]:
    folder.mkdir()
    desk = AgentRepo.init(folder / "desk", Keys(folder), example="incident-desk").seat_and_rule()
    desk.keel("ship").ok()
    proposal = desk.keel("ask", "What is wrong with checkout?", "--json").ok().json["proposal"]["id"]
    shutil.copytree(desk.root / ".keel", folder / "proposed")

    def rewind() -> None:
        shutil.rmtree(desk.root / ".keel")
        shutil.copytree(folder / "proposed", desk.root / ".keel")

    approve = ("approve", proposal, "-m", "Because it is right", "--key", desk.keys["me"])
    return {
        "approve": inputs.keel_job(desk.root, *approve, before=rewind),
        "drill": inputs.keel_job(folder, "drill", environ={"TMPDIR": str(folder)}),
        "demo": inputs.keel_job(folder, "demo", environ={"TMPDIR": str(folder)}),
    }


def measure(scratch: Path) -> list[str]:
    small, large = (race(_jobs(scratch / str(times), times), 3) for times in (1, 10))
    sizes = (
        f"{GOLDENS * times} goldens, {ROWS * times:,} rows of data, {COMMITS * times} ruled commits to ship,"
        f" {BUCKETS * times} resources"
        for times in (1, 10)
    )
    rows = [[f"`keel {verb}`", small[verb], large[verb]] for verb in small]
    rows += ([f"`keel {verb}`", run, ""] for verb, run in race(_of_one_size(scratch / "one"), 3).items())
    return [table(["Verb", *sizes], rows)]
