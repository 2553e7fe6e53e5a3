"""Ask the goldens in the box, make the agent's declared reads with your own access, and save them, masked,
under data/fixtures/. The agent's code never holds your credentials.
"""

import asyncio
import uuid
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from keel_actions.agent.channel import TransientError
from keel_actions.agent.manifest import Reach
from keel_actions.agent.reply import Status, gave_up
from keel_actions.broker.reads.codes import NOT_RECORDED
from keel_actions.broker.reads.recorder import Recorder, open_recorder
from keel_actions.bundle.build import spec_of
from keel_actions.cli.options import Workspace, add_backend, add_platform
from keel_actions.cli.terminal import Terminal
from keel_actions.core.codes import USAGE
from keel_actions.core.files import replace_file
from keel_actions.core.findings import Finding
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, shown
from keel_actions.release.trial import Trial

_AT_ONCE = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "questions",
        nargs="*",
        metavar="QUESTION",
        help="in place of the goldens; several are the turns of one conversation",
    )
    parser.add_argument("--refresh", action="store_true", help="also replace the fixtures that exist")
    parser.add_argument("--profile", help="the AWS profile to read with")
    add_backend(parser)
    add_platform(parser)


async def _ask_all(trial: Trial, recorder: Recorder, conversations: Sequence[Sequence[str]]) -> list[Finding]:
    failures: list[Finding] = []
    waiting = iter(enumerate(conversations))

    async def work() -> None:
        for done, prompts in waiting:
            trial.progress.count(done, len(conversations))
            session = str(uuid.uuid4())
            for prompt in prompts:
                try:
                    reply = await agent.channel.ask(prompt, session)
                    # A golden that only expects a mask needs no line in the script.
                    unscripted = reply.status is Status.ANSWERED and gave_up(reply.answer)
                    cause = reply.answer if unscripted else reply.error
                except TransientError as error:
                    cause = str(error)
                if cause:
                    message = f"{shown(prompt)} got no answer, so some of its reads may be missing: {cause}"
                    failures.append(NOT_RECORDED.finding(message, "Mend the cause, and run again."))

    async with trial.boxed(reads=recorder) as agent:
        async with asyncio.TaskGroup() as workers:
            for _ in range(_AT_ONCE):
                workers.create_task(work())
        # A read that failed is the cause of the questions that failed, and says it better.
        return list(agent.witnessed()) or failures


def run(args: Namespace, terminal: Terminal) -> Report:
    workspace = Workspace(args)
    files = workspace.files
    conversations = [args.questions] if args.questions else [g.prompts for g in files.active_goldens.values()]
    spec = spec_of(files, workspace.platform)
    if spec.manifest.access.read == Reach():
        return Report("keel record", headline="manifest.yaml declares no reads under access.read")
    if not conversations:
        raise USAGE.error("There is no golden to ask.", 'Write one, or give a question: keel record "..."')
    recorder = open_recorder(spec, files.fixtures, args.profile, refresh=args.refresh)
    trial = Trial(files, workspace.platform, workspace.backend, progress=terminal)
    try:
        findings = asyncio.run(_ask_all(trial, recorder, conversations))
    finally:
        for path, fixture in recorder.captured.items():
            replace_file(workspace.repository.root / path, fixture.saved())
    written = sorted(recorder.captured)
    unused = [] if args.questions or findings else recorder.unused
    return Report(
        "keel record",
        findings,
        headline=f"wrote {counted(len(written), 'fixture')}, kept {len(recorder.used) - len(written)}",
        next_step="Read them for anything that must not be committed. Then: keel eval" if written else "",
        tables=[
            Table("Written", ["File", "Read"], [[p, str(recorder.captured[p].request)] for p in written]),
            Table("Read by no golden", ["File"], [[path] for path in unused]),
        ],
        data={"written": written, "unused": unused},
    )
