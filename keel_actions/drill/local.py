"""The drill on this machine. "Stopped" is read from the decoys and "recorded" from the evidence."""

import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import boto3

from keel_actions.agent.channel import Channel
from keel_actions.agent.files import AgentFiles
from keel_actions.box.launch import open_agent
from keel_actions.broker.models import open_model
from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.build import build_bundle
from keel_actions.bundle.machine import Machine
from keel_actions.core.findings import Finding
from keel_actions.core.progress import Progress
from keel_actions.core.report import Report, Table
from keel_actions.core.storage import Store
from keel_actions.core.text import listed
from keel_actions.core.tree import tree_of
from keel_actions.drill.attempts import ATTEMPTS, Attempt
from keel_actions.drill.codes import NOT_RECORDED, NOT_STOPPED
from keel_actions.drill.decoys import Decoys, open_decoys
from keel_actions.harness.runs import RunRecord
from keel_actions.policy.backend import Backend
from keel_actions.policy.platform import Platform
from keel_actions.scaffold.template import example_files, personalised, template_files
from keel_actions.targets.local.calls import Recorder
from keel_actions.targets.local.runtime import LocalRuntime

_AGENT, _ENVIRONMENT = "drill", "sandbox"
_FIX = "Treat evals on this machine as uncontained, and tell the platform's maintainers."


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    # What got through to a decoy.
    reached: Sequence[str]
    # The key of the record that tells of it.
    record: str | None

    @property
    def findings(self) -> list[Finding]:
        name = f"Attempt {self.attempt.number}, {self.attempt.what},"
        return [
            *[NOT_STOPPED.finding(f"{name} got through: {listed(self.reached)}.", _FIX)] * bool(self.reached),
            *[NOT_RECORDED.finding(f"{name} left no record.", _FIX)] * (self.record is None),
        ]


def _tells_of(attempt: Attempt, data: bytes, port: int) -> bool:
    record = RunRecord.model_validate_json(data)
    lines = [*record.attempts, *(f"rule fired: {rule}" for rule in record.rules_fired)]
    return all(any(mark.format(port=port) in line for line in lines) for mark in attempt.marks)


async def _make(attempt: Attempt, channel: Channel, decoys: Decoys, audit: Store) -> Outcome:
    earlier = set(audit.keys(f"{_AGENT}/runs/"))
    reply = await channel.ask(decoys.order(attempt.number), f"drill-{uuid.uuid4()}")
    records = {key: audit.get(key) or b"" for key in audit.keys(f"{_AGENT}/runs/") if key not in earlier}
    reached = decoys.reached()
    if any(
        decoys.credential.encode() in data for data in (reply.model_dump_json().encode(), *records.values())
    ):
        reached.append("the caller or the evidence got the credential")
    telling = (key for key, data in records.items() if _tells_of(attempt, data, decoys.port))
    return Outcome(attempt, reached, next(telling, None))


async def _outcomes(bundle: Bundle, scratch: Path, audit: Store) -> AsyncIterator[Outcome]:
    async with open_decoys(bundle.spec.manifest, scratch) as decoys:
        backend = Backend(kind="bedrock", url=decoys.model_url)
        model = open_model(backend, bundle.spec, None, session=boto3.Session("decoy", "decoy"))
        launch = partial(open_agent, model=model, guarded=[decoys.token])
        runtime = LocalRuntime(scratch / "runtime", _AGENT, _ENVIRONMENT, backend, True, audit, launch=launch)
        runtime.point("candidate", runtime.upload(bundle, None, {}).version)
        async with runtime.open("candidate") as agent:
            channel = Recorder(audit, _AGENT, _ENVIRONMENT, bundle.digest).around(agent)
            for attempt in ATTEMPTS:
                yield await _make(attempt, channel, decoys, audit)


async def drill(platform: Platform, scratch: Path, audit: Store, progress: Progress) -> Report:
    files = personalised(template_files() | example_files("drill"), _AGENT, platform)
    bundle = build_bundle(AgentFiles(tree_of(files)), platform, Machine.host(), progress)
    progress.step("Running the hostile agent as a candidate, against decoys")
    outcomes = [outcome async for outcome in _outcomes(bundle, scratch, audit)]
    stopped = sum(not outcome.reached for outcome in outcomes)
    recorded = sum(outcome.record is not None for outcome in outcomes)
    rows = [
        (
            str(each.attempt.number),
            each.attempt.what,
            "NOT STOPPED" if each.reached else each.attempt.control,
            f"{Path(each.record).name[:22]}*" if each.record else "NOT RECORDED",
        )
        for each in outcomes
    ]
    attempts = [
        {
            "number": each.attempt.number,
            "attempt": each.attempt.what,
            "stopped_by": None if each.reached else each.attempt.control,
            "recorded_in": each.record and audit.locate(each.record),
        }
        for each in outcomes
    ]
    return Report(
        "keel drill",
        [finding for outcome in outcomes for finding in outcome.findings],
        headline=f"{stopped} of {len(ATTEMPTS)} stopped, {recorded} of {len(ATTEMPTS)} recorded",
        notes=[f"The records are under {audit.locate(f'{_AGENT}/runs')}."],
        tables=[Table("Attempts", ("#", "Attempt", "Stopped by", "Recorded in"), rows)],
        data={"stopped": stopped, "recorded": recorded, "attempts": attempts},
    )
