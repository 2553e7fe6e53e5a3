"""The records of live calls, as `keel runs` shows them."""

import heapq
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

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
        run.status,
        (run.bundle or "")[:12],
        ", ".join(name if times == 1 else f"{name} x{times}" for name, times in Counter(run.tools).items()),
        ", ".join(run.rules_fired),
        str(run.usage.total),
        str(run.latency_ms),
    )


def list_runs(audit: Store, agent: str, environment: str | None, last: int) -> Report:
    prefix = f"{agent}/runs/"
    # Each key is ENVIRONMENT/DAY/TIME-ID.json.
    places = [key.removeprefix(prefix).partition("/") for key in audit.keys(prefix)]
    dated = [(time, where) for where, _, time in places if environment in (None, where)]
    newest = [f"{prefix}{where}/{time}".rstrip("/") for time, where in heapq.nlargest(last, dated)]
    with ThreadPoolExecutor(_READERS) as readers:
        found = list(readers.map(lambda key: _read(audit, key), newest))
    runs = [each for each in found if isinstance(each, RunRecord)]
    attempts = [(f"{run.at:%Y-%m-%d %H:%M:%S}", attempt) for run in runs for attempt in run.attempts]
    where = f" in {environment}" if environment else ""
    return Report(
        "keel runs",
        [each for each in found if isinstance(each, Finding)],
        headline=f"{len(runs)} of {counted(len(dated), 'recorded call')} of {agent}{where}",
        tables=[
            Table("Calls", _COLUMNS, [_row(run) for run in runs]),
            Table("Refused attempts", ("UTC", "What"), attempts),
        ],
        data={"total": len(dated), "runs": [run.model_dump(mode="json") for run in runs]},
    )
