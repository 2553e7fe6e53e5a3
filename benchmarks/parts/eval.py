"""`keel eval --url` beside three eval tools and bare asyncio."""

import json
import re
from dataclasses import replace
from pathlib import Path

from benchmarks import inputs, installs
from benchmarks.agent import Agent
from benchmarks.page import Target, table, verdicts
from benchmarks.profiles import profile
from benchmarks.timing import Job, Run, race

CONCURRENCY = 16
KEEL, BARE, PROMPTFOO = "Keel", "bare asyncio", "promptfoo"
DRIVERS = {"strands-agents-evals": "with_strands.py", "pydantic-evals": "with_pydantic.py"}
SLOW = "200 goldens at 200 ms"
# Goldens, the agent's seconds, repeats, and who sits it out.
WORK = {
    "20 goldens": (20, 0, 5, [PROMPTFOO]),
    "1,000 goldens": (1000, 0, 5, []),
    "10,000 goldens": (10_000, 0, 5, [PROMPTFOO]),
    SLOW: (200, 0.2, 5, [PROMPTFOO, *DRIVERS]),
}
_PROMPTFOO_EXIT_ON_FAILURE = 100


def prepare() -> None:
    installs.promptfoo()
    for name in DRIVERS:
        installs.peer(name)


def _write(folder: Path, count: int, agent: Agent) -> None:
    inputs.write_goldens(folder, count)
    cases = [(inputs.question(number), inputs.answer(number)) for number in range(count)]
    (folder / "cases.json").write_text(json.dumps(cases))
    request = {"url": agent.url, "method": "POST", "body": {"prompt": "{{prompt}}"}}
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": "http", "config": {**request, "transformResponse": "json.answer"}}],
        "tests": [
            {"vars": {"question": question}, "assert": [{"type": "equals", "value": expected}]}
            for question, expected in cases
        ],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))


def _counts(name: str, run: Run) -> list[int]:
    if name == PROMPTFOO:
        found = (re.findall(rf"([\d,]+) {word}", run.out) for word in ("passed", "failed"))
        return [int(each[-1].replace(",", "")) if each else -1 for each in found]
    return [run.json["passed"], run.json["failed"]]


def _jobs(folder: Path, count: int, agent: Agent) -> dict[str, Job]:
    failed = int(agent.wrong is not None)

    def job(name: str, *command: object) -> Job:
        def is_right(run: Run) -> bool:
            # Keel retests a golden that fails.
            asked = sorted({*agent.asked} if failed else agent.asked)
            return asked == [*range(count)] and _counts(name, run) == [count - failed, failed]

        return Job(command, folder, is_right, agent.asked.clear)

    at = (agent.port, CONCURRENCY)
    keel = job(KEEL, installs.keel(), "eval", "--url", agent.url, "--concurrency", CONCURRENCY, "--json")
    flags = ("--no-cache", "--no-write", "--no-table", "--no-progress-bar", "-j", CONCURRENCY)
    quiet = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
    return {
        KEEL: replace(keel, code=failed),
        BARE: job(BARE, installs.PYTHON, installs.PEERS / "bare.py", *at),
        **{
            name: job(name, installs.peer(name) / "python", installs.PEERS / driver, *at)
            for name, driver in DRIVERS.items()
        },
        PROMPTFOO: replace(
            job(PROMPTFOO, *installs.promptfoo(), "eval", *flags),
            environ={**quiet, "PROMPTFOO_CONFIG_DIR": str(folder.parent / "promptfoo")},
            code=failed * _PROMPTFOO_EXIT_ON_FAILURE,
        ),
    }


def measure(scratch: Path) -> list[str]:
    agent = Agent()
    _write(scratch / "planted", 20, agent)
    agent.wrong = 7
    race(_jobs(scratch / "planted", 20, agent), 1)
    agent.wrong = None

    timings, targets, profiles = {}, [], []
    for work, (count, agent.delay, repeats, absent) in WORK.items():
        _write(scratch / str(count), count, agent)
        jobs = _jobs(scratch / str(count), count, agent)
        timed = timings[work] = race({name: jobs[name] for name in jobs if name not in absent}, repeats)
        seconds, megabytes = timed[KEEL]
        if work == SLOW:
            own = [
                Target(
                    f"{work}: time over {BARE}", 100 * (seconds / timed[BARE].seconds - 1), "at most", 10, "%"
                )
            ]
        else:
            fastest = min(timed[name].seconds for name in DRIVERS)
            own = [Target(f"{work}: speed against the faster Python peer", fastest / seconds, "at least", 2)]
        if PROMPTFOO in timed:
            own += [
                Target(
                    f"{work}: speed against {PROMPTFOO}", timed[PROMPTFOO].seconds / seconds, "at least", 10
                ),
                Target(f"{work}: peak memory", megabytes, "under", 100, " MB"),
            ]
        targets += own
        if not all(each.is_met for each in own):
            profiles += profile(work, jobs[KEEL])
    rows = [
        [
            name if name in (KEEL, BARE) else installs.titled(name),
            *(timed.get(name, "") for timed in timings.values()),
        ]
        for name in jobs
    ]
    return [table(["Tool", *WORK], rows), verdicts(targets), *profiles]
