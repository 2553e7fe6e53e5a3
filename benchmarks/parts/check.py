"""`keel check` of a ruled change, beside check-jsonschema on the same goldens."""

from dataclasses import replace
from pathlib import Path

from benchmarks import inputs, installs
from benchmarks.page import Target, table, verdicts
from benchmarks.profiles import profile
from benchmarks.timing import Job, race
from tests.support.repos import AgentRepo

PEER = "check-jsonschema"
# Goldens -> how many times the peer's speed is wanted, and repeats.
WORK = {20: (1, 9), 1000: (2, 5), 10_000: (2, 3)}


def prepare() -> None:
    installs.peer(PEER)


def _jobs(repo: AgentRepo, count: int) -> dict[str, Job]:
    schema = installs.ROOT / "schemas" / "golden.schema.json"
    peer = [installs.peer(PEER) / PEER, "--schemafile", schema, *map(inputs.golden_path, range(count))]
    return {
        "Keel": inputs.keel_job(repo.root, "check", holds=lambda said: said["rulings"]),
        PEER: Job(peer, repo.root, lambda run: "ok -- validation done" in run.out),
    }


def _both_find_a_fault(scratch: Path) -> None:
    """In a golden that the change did not touch, so that Keel is seen to read them all."""
    repo, path = inputs.ruled_change(scratch / "planted", 20), inputs.golden_path(7)
    repo.git("switch", "--quiet", "main")
    repo.replace(path, "kind: ordinary", "kind: unheard-of")
    repo.commit()
    repo.git("switch", "--quiet", "change")
    repo.git("merge", "--quiet", "--no-edit", "main")
    for job in _jobs(repo, 20).values():
        replace(job, code=1, is_right=lambda run: path in run.out).run()


def measure(scratch: Path) -> list[str]:
    _both_find_a_fault(scratch)
    rows, targets, profiles = [], [], []
    for count, (wanted, repeats) in WORK.items():
        work, jobs = f"{count:,} goldens", _jobs(inputs.ruled_change(scratch / str(count), count), count)
        keel, peer = race(jobs, repeats).values()
        rows.append([work, keel, peer])
        targets.append(
            Target(f"{work}: speed against {PEER}", peer.seconds / keel.seconds, "at least", wanted)
        )
        if not targets[-1].is_met:
            profiles += profile(work, jobs["Keel"])
    return [table(["Work", "Keel", installs.titled(PEER)], rows), verdicts(targets), *profiles]
