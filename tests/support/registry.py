"""A local store of made-up agents, with signed chains and live calls, made without building or running."""

import random
from datetime import UTC, datetime, timedelta

from keel_actions.agent.channel import Setting
from keel_actions.agent.golden import Kind
from keel_actions.agent.reply import Reply, ToolCall, Usage
from keel_actions.agent.thresholds import Thresholds
from keel_actions.core.seat import Seat
from keel_actions.evals.result import EvalResult
from keel_actions.evals.row import Row
from keel_actions.evidence.envelope import chain_key
from keel_actions.evidence.events import Release
from keel_actions.harness.runs import RunRecord
from keel_actions.policy.backend import Backend
from keel_actions.release.journal import Journal
from keel_actions.targets.local.target import LocalTarget
from tests.support.aws import MANIFEST, tiny_bundle
from tests.support.cli import keel

START = datetime(2026, 11, 1, tzinfo=UTC)
SETTING = Setting(backend="bedrock", model=MANIFEST.model.id, isolation="agentcore", trace="self-reported")


class MadeUpStore:
    def __init__(self, folder):
        self.folder, self.target = folder, LocalTarget(folder, Backend())
        self._random, self._clock, self._bundle = random.Random(1), START, tiny_bundle()

    def _results(self, verdict, flaky):
        rows = [
            Row(
                f"g-{number:03}",
                Kind.ORDINARY,
                "digest",
                first_tries="-" if number in flaky else "+",
                retests="++++" if number in flaky else "",
                latencies_ms=(self._random.randint(600, 1500),),
                tokens=self._random.randint(700, 1300) * (5 if number in flaky else 1),
            )
            for number in range(1, 6)
        ]
        return EvalResult(verdict=verdict, setting=SETTING, thresholds=Thresholds(), rows=rows)

    def release(self, agent, verdict="GREEN", environment="production", *, flaky=(), times=1, **fields):
        journal = Journal(self.target, agent)
        deployed = journal.runtime(environment).upload(self._bundle, None, {})
        for _ in range(times):
            made_up = {
                "commit": self._random.randbytes(20).hex(),
                "model": MANIFEST.model,
                "seats": dict.fromkeys(Seat, ("mara",)) | {Seat.SECURITY: ("lena", "ivo")},
                "results": (results := self._results(verdict, flaky)),
                "ever_passed": sorted(results.passed_ids),
            }
            where = {"environment": environment, "bundle": deployed.bundle, "version": deployed.version}
            journal.record(Release(verdict=verdict, **where, **made_up | fields))
        journal.settle()
        return journal

    def call(
        self,
        agent,
        times,
        environment="production",
        *,
        tokens=1000,
        failed=False,
        status="answered",
        session="s",
    ):
        """An hour apart."""
        for _ in range(times):
            self._clock += timedelta(hours=1)
            reply = Reply(
                status=status,
                usage=Usage(input_tokens=round(tokens * self._random.uniform(0.8, 1.2))),
                tool_calls=[ToolCall(name="find_window", failed=failed)],
            )
            latency = round(self._random.lognormvariate(7, 0.3))
            run = RunRecord.of(
                reply,
                agent=agent,
                environment=environment,
                session=session,
                at=self._clock,
                latency_ms=latency,
            )
            path = self.folder / "audit" / run.key
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(run.model_dump_json())

    def envelope(self, agent, sequence):
        path = self.folder / "audit" / chain_key(agent, sequence)
        path.chmod(0o644)
        return path

    def keel(self, *arguments):
        return keel(*arguments, "--store", self.folder, cwd=self.folder.parent)

    def agents(self):
        return {agent["name"]: agent for agent in self.keel("registry", "--json").json["agents"]}
