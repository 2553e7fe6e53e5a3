"""Joins the results of shards into the one result that the gate rules on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic import ValidationError

from keel_actions.agent.files import AgentFiles
from keel_actions.core.digests import digest_of
from keel_actions.core.findings import Finding, KeelError, Nature, Verdict
from keel_actions.core.text import listed
from keel_actions.evals.codes import UNACCOUNTED
from keel_actions.evals.gate import check_claim
from keel_actions.evals.grade import grading_digest
from keel_actions.evals.pool import Records
from keel_actions.evals.result import EvalResult, History
from keel_actions.evals.run import Evaluated, concluded

_RUN_AGAIN = "Run every shard of one N on this commit, and merge each result once."


def _receipt(records: Records, data: bytes) -> str:
    return records.key("shards", records.bundle, digest_of(data))


def vouch_for(records: Records, data: bytes) -> None:
    """Any job of a workflow run can replace an artifact, and only the gate can write to the store."""
    records.store.put_once(_receipt(records, data), b'{"format": 1}')


def _read(name: str, data: bytes, records: Records | None) -> EvalResult:
    if records and records.store.get(_receipt(records, data)) is None:
        raise UNACCOUNTED.error("No shard of this bundle wrote this result.", _RUN_AGAIN, path=name)
    try:
        result = EvalResult.model_validate_json(data)
    except ValidationError:
        message = "This is not a result that this version of `keel eval --out` wrote."
        raise UNACCOUNTED.error(message, _RUN_AGAIN, path=name) from None
    if unsupported := check_claim(result):
        raise KeelError(*(replace(finding, path=name) for finding in unsupported))
    return result


def _gaps(files: AgentFiles, shards: Mapping[str, EvalResult]) -> Iterator[str]:
    wanted = {golden.id: (golden.kind, grading_digest(golden)) for golden in files.active_goldens.values()}
    rows = [row for shard in shards.values() for row in shard.rows]
    counts = Counter(row.id for row in rows)
    runs = {(each.setting, each.pin, each.bundle, each.first_release) for each in shards.values()}
    gaps = {
        "No shard has": [name for name in wanted if name not in counts],
        "More than one shard has": [name for name, count in counts.items() if count > 1],
        "This checkout has another golden, or none, for": [
            row.id for row in rows if wanted.get(row.id) != (row.kind, row.digest)
        ],
        "Other thresholds than this checkout's are in": [
            name for name, shard in shards.items() if shard.thresholds != files.thresholds
        ],
        "The agent, its model or its history differs among": list(shards) * (len(runs) > 1),
    }
    yield from (f"{gap} {listed(names)}." for gap, names in gaps.items() if names)


def _carried_over(shards: Mapping[str, EvalResult]) -> Iterator[Finding]:
    for name, shard in shards.items():
        for code, verdict in shard.outside.items():
            finding = UNACCOUNTED.finding(f"The shard {name} reported {code}.", "See that shard's summary.")
            yield replace(
                finding, code=code, nature=Nature.FAULT if verdict is Verdict.RED else Nature.UNKNOWN
            )


def merge(
    files: AgentFiles, results: Mapping[str, bytes], *, records: Records | None, history: History | None
) -> Evaluated:
    shards = {name: _read(name, data, records) for name, data in results.items()}
    gaps = [UNACCOUNTED.finding(gap, _RUN_AGAIN) for gap in _gaps(files, shards)]
    files.refuse_problems()
    if not shards:
        raise UNACCOUNTED.error("There is no result to merge.", _RUN_AGAIN)
    rows = sorted((row for shard in shards.values() for row in shard.rows), key=lambda row: row.id)
    guessed = tuple(name for shard in shards.values() for name in shard.control_passed)
    whole = {"shard": None, "rows": tuple(rows), "control_passed": guessed}
    return concluded(
        next(iter(shards.values())).model_copy(update=whole),
        [*gaps, *_carried_over(shards)],
        last=history.last if history else None,
    )
