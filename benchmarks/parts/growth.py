"""The verbs whose input grows for ever, at a size and at ten times that."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks import inputs, installs
from benchmarks.page import Target, table, verdicts
from benchmarks.profiles import profile
from benchmarks.timing import Job, race
from tests.support.fleet import conclusions, organisation
from tests.support.registry import MadeUpStore
from tests.support.repos import AgentRepo

HISTORY = "The gate's read of history"
_RELEASES, _AGENTS, _REPOSITORIES = 100, 10, 4


def prepare() -> None:
    pass


def _one_agent(folder: Path, releases: int) -> Iterator[tuple[str, str, Job]]:
    MadeUpStore(folder).release("desk", times=releases)
    size = f"{releases:,} releases"
    verify = ("audit", "verify", "--store", folder)
    yield "`keel audit verify`", size, inputs.keel_job(folder, *verify, holds=lambda said: said)
    script = [installs.keel().with_name("python"), "-I", installs.ROOT / "benchmarks" / "history.py"]
    yield (
        HISTORY,
        size,
        Job(
            [*script, folder, "desk"],
            folder,
            lambda run: run.json["newest"] == releases and run.json["passed"],
        ),
    )


def _registry(folder: Path, agents: int) -> Iterator[tuple[str, str, Job]]:
    store = MadeUpStore(folder)
    for number in range(agents):
        store.release(f"desk-{number}", times=10)
        store.call(f"desk-{number}", 50)
    registry = ("registry", "--store", folder, "--html", folder / "page.html")
    job = inputs.keel_job(folder, *registry, holds=lambda said: len(said["agents"]) == agents)
    yield "`keel registry --html`; 10 releases and 50 calls an agent", f"{agents} agents", job


def _fleet(folder: Path, agents: int, repo: AgentRepo, stack: ExitStack) -> Iterator[tuple[str, str, Job]]:
    """Each agent has one ruled pull request. The first sweep is not timed: GitHub paces its writes."""
    org = stack.enter_context(organisation(folder, repo.keys, page=100, trouble_every=0))
    hosted = [org.adopt(name="desk-0")]
    hosted[0].git("fetch", "--quiet", repo.root, "+refs/heads/*:refs/heads/*")
    hosted += [org.adopt(name=f"desk-{number}", like=hosted[0]) for number in range(1, agents)]
    org.fleet("onboard").ok()
    pulls = [each.open_pull("change") for each in hosted]
    environ = {**org.github.environ, "XDG_CACHE_HOME": str(org.github.folder / "cache")}
    org.fleet("sweep").ok()

    def sweep(*options: str, fetches: int) -> Job:
        def holds(_: object) -> bool:
            passed = (conclusions(each, pull["sha"]) for each, pull in zip(hosted, pulls, strict=True))
            listed = {each.repository for each in org.github.log if each.operation == "pulls/list"}
            return len(listed) == fetches and all(each == {"platform-check": "success"} for each in passed)

        arguments = ("fleet", "sweep", "--platform", "platform.yaml", *options)
        return inputs.keel_job(
            org.clone.root, *arguments, holds=holds, environ=environ, before=org.github.log.clear
        )

    yield (
        "`keel fleet sweep`, judging a pull request in each",
        f"{agents} agents",
        sweep("--afresh", fetches=agents),
    )
    yield "`keel fleet sweep`, with nothing new", f"{agents} agents", sweep(fetches=0)


def measure(scratch: Path) -> list[str]:
    repo = inputs.ruled_change(scratch / "agent", 20)
    jobs, sizes = {}, {}
    with ExitStack() as stack:
        for times in (1, 10):
            folder = scratch / str(times)
            for work, size, job in (
                *_one_agent(folder / "one", _RELEASES * times),
                *_registry(folder / "many", _AGENTS * times),
                *_fleet(folder / "fleet", _REPOSITORIES * times, repo, stack),
            ):
                jobs[work, times], sizes[work, times] = job, size
        timed = race(jobs, 3)
        rows, targets, profiles = [], [], []
        for work in dict.fromkeys(work for work, _ in jobs):
            small, large = timed[work, 1], timed[work, 10]
            rows.append([work, sizes[work, 1], small, sizes[work, 10], large])
            # For history, the same within the noise of a run.
            bound = 1.1 if work == HISTORY else 11
            targets.append(
                Target(f"{work}: time at ten times the size", large.seconds / small.seconds, "at most", bound)
            )
            if work != HISTORY and not targets[-1].is_met:
                profiles += profile(work, jobs[work, 10])
    few, many = (jobs[HISTORY, times].run().json["reads"] for times in (1, 10))
    targets.append(Target(f"{HISTORY}: reads of the store, {few} and {many}", many / few, "at most", 1))
    return [table(["Work", "Size", "Run", "Ten times", "Run"], rows), verdicts(targets), *profiles]
