"""The records of live calls, newest first."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from pydantic import ValidationError

from keel_actions.box.codes import RUN_UNREADABLE
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report, Table
from keel_actions.core.storage import Store
from keel_actions.core.text import counted
from keel_actions.harness.runs import RunRecord

_COLUMNS = ("UTC", "Environment", "Status", "Bundle", "Tools", "Rules fired", "Tokens", "ms")
_READERS = 8


def _read(audit: Store, key: str) -> RunRecord | Finding:
    try:
        return RunRecord.model_validate_json(audit.get(key) or b"")
    except ValidationError:
        fix = "Update Keel if a newer one wrote it. If not, find out who did: an agent on AWS writes its own."
        return RUN_UNREADABLE.finding("This is not a run record.", fix, path=audit.locate(key))


def _row(run: RunRecord) -> tuple[str, ...]:
    return (
        f"{run.at:%Y-%m-%d %H:%M:%S}",
        run.environment,
        f"{run.status} (golden)" if run.golden else run.status,
        (run.bundle or "")[:12],
        ", ".join(name if times == 1 else f"{name} x{times}" for name, times in Counter(run.tools).items()),
        ", ".join(run.rules_fired),
        str(run.usage.total),
        str(run.latency_ms),
    )


def _newest_keys(audit: Store, prefix: str) -> Iterator[tuple[str, str]]:
    """Each key is PREFIX/DAY/TIME-ID.json, and a day is listed only when it is reached."""
    for day in sorted(audit.folders(prefix), reverse=True):
        for key in sorted(audit.keys(f"{prefix}{day}/"), reverse=True):
            yield key.removeprefix(prefix), key


def called_environments(audit: Store, agent: str) -> list[str]:
    return list(audit.folders(f"{agent}/runs/"))


def newest_runs(
    audit: Store, agent: str, environments: Iterable[str], last: int
) -> tuple[list[RunRecord], list[Finding]]:
    """The last calls, newest first, and what lay among them that is not a record."""
    listings = (_newest_keys(audit, f"{agent}/runs/{name}/") for name in environments)
    keys = [key for _, key in islice(heapq.merge(*listings, reverse=True), last)]
    with ThreadPoolExecutor(_READERS) as readers:
        found = list(readers.map(lambda key: _read(audit, key), keys))
    runs = [each for each in found if isinstance(each, RunRecord)]
    return runs, [each for each in found if isinstance(each, Finding)]


def list_runs(audit: Store, agent: str, environment: str | None, last: int) -> Report:
    environments = [name for name in called_environments(audit, agent) if environment in (None, name)]
    runs, unreadable = newest_runs(audit, agent, environments, last)
    attempts = [(f"{run.at:%Y-%m-%d %H:%M:%S}", attempt) for run in runs for attempt in run.attempts]
    some = "the last " if len(runs) == last else ""
    where = f" in {environment}" if environment else ""
    return Report(
        "keel runs",
        unreadable,
        headline=f"{some}{counted(len(runs), 'recorded call')} of {agent}{where}",
        tables=[
            Table("Calls", _COLUMNS, [_row(run) for run in runs]),
            Table("Refused attempts", ("UTC", "What"), attempts),
        ],
        data={"runs": [run.model_dump(mode="json") for run in runs]},
    )
