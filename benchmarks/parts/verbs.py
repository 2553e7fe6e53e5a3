"""A day's other verbs on the local target, for a usual agent and for one ten times its size."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.page import table
from benchmarks.parts.build import prepare
from benchmarks.timing import Job, race
from tests.support.repos import AgentRepo

__all__ = ["measure", "prepare"]

GOLDENS, ROWS, COMMITS = 20, 2000, 10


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
    }


def measure(scratch: Path) -> list[str]:
    small, large = (race(_jobs(scratch / str(times), times), 3) for times in (1, 10))
    sizes = (
        f"{GOLDENS * times} goldens, {ROWS * times:,} rows of data, {COMMITS * times} ruled commits to ship"
        for times in (1, 10)
    )
    return [table(["Verb", *sizes], ([f"`keel {verb}`", small[verb], large[verb]] for verb in small))]
