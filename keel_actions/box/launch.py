"""Starts a bundle's agent in a box, with the broker as its one way out."""

import os
import secrets
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from keel_actions.agent.channel import RunningAgent, Setting
from keel_actions.agent.manifest import for_environment
from keel_actions.agent.spec import ENTRY_FILE
from keel_actions.box.bytecode import interpreter_for
from keel_actions.box.job import Job, Limits
from keel_actions.box.sandbox import Box, open_box
from keel_actions.box.tripwires import credential_files
from keel_actions.box.warden import DOOR, OUTLET, OUTLET_ADDRESS
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.control import Control
from keel_actions.broker.models import ModelBackend, open_model
from keel_actions.broker.questions import Questions
from keel_actions.broker.reads import Reads
from keel_actions.bundle.archive import Unpacked
from keel_actions.core.findings import Finding
from keel_actions.harness.rules import Rulebook
from keel_actions.policy.backend import Backend

if TYPE_CHECKING:
    import boto3

LIMITS = Limits()


def _variables(unpacked: Unpacked, environment: str, access_key: str) -> dict[str, str]:
    manifest = unpacked.spec.manifest
    region, reach = manifest.model.region, (*manifest.access.read.http, *manifest.access.write.http)
    return {
        "KEEL_BUNDLE": unpacked.digest,
        "KEEL_ENVIRONMENT": environment,
        "KEEL_LISTEN_FD": DOOR,
        "AWS_ENDPOINT_URL": OUTLET,
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ACCESS_KEY_ID": access_key,
        "AWS_SECRET_ACCESS_KEY": "none",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HTTP_PROXY": OUTLET,
        "HTTPS_PROXY": OUTLET,
        # 127.0.0.1 is the box itself, unless the manifest means a service of the machine by it.
        "NO_PROXY": OUTLET_ADDRESS if any("//127.0.0.1" in url for url in reach) else "127.0.0.1",
        # glibc would reserve 64 MiB for each of many threads.
        "MALLOC_ARENA_MAX": "2",
    }


@asynccontextmanager
async def open_brokered(
    unpacked: Unpacked,
    environment: str,
    questions: Questions,
    reads: Reads,
    attempts: Attempts,
    *,
    require_box: bool,
    guarded: Sequence[Path] = (),
    files: Mapping[str, int] | None = None,
    declared_secrets: Mapping[str, str] | None = None,
) -> AsyncIterator[Box]:
    """The bundle's entry file, running. `files` are open descriptors, by the variable that names each."""
    access_key = f"KEEL{secrets.token_hex(8)}"
    variables = _variables(unpacked, environment, access_key)
    variables |= {name: str(descriptor) for name, descriptor in (files or {}).items()}
    async with AsyncExitStack() as stack:
        interpreter = await stack.enter_async_context(interpreter_for(unpacked))
        readable = interpreter.readable
        if reads.authority:
            authority = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="keel-")), "authority.pem"
            )
            authority.write_bytes(reads.authority)
            authority.chmod(0o444)
            readable.append(authority)
            variables |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(authority))
        job = Job(
            interpreter.command(unpacked.root / ENTRY_FILE),
            variables,
            readable,
            guarded=[*credential_files(os.environ), *guarded],
            descriptors=[interpreter.wishes, *(files or {}).values()],
            limits=LIMITS,
        )
        box = await stack.enter_async_context(open_box(job, attempts, require_box=require_box))
        # aiohttp loads while the agent does.
        from keel_actions.broker.server import Broker

        broker = Broker(questions, reads, attempts, access_key, declared_secrets or {})
        await stack.enter_async_context(broker.serving(box.outlet))
        # The agent ends before its broker, or a late call of its would look like a refused connection.
        stack.callback(box.kill)
        yield box


@asynccontextmanager
async def open_agent(
    unpacked: Unpacked,
    backend: Backend,
    *,
    script: bytes | None,
    fixtures: Mapping[str, bytes],
    environment: str,
    require_box: bool,
    session: "boto3.Session | None" = None,
    model: ModelBackend | None = None,
    reads: Reads | None = None,
    guarded: Sequence[Path] = (),
) -> AsyncIterator[RunningAgent]:
    """`model` and `reads` stand in for the backend's and the fixtures'; `guarded` adds watched paths."""
    spec = unpacked.spec
    model = model or open_model(backend, spec, script, session=session)
    reads = reads or Reads(spec.manifest.access.read, fixtures)
    mask = Rulebook(spec.rules).conceal
    attempts = Attempts(mask)
    questions = Questions(spec, model, attempts)
    starting = open_brokered(
        unpacked,
        environment,
        questions,
        reads,
        attempts,
        require_box=require_box,
        guarded=guarded,
        declared_secrets=for_environment(spec.manifest.secrets, environment),
    )
    async with AsyncExitStack() as stack:
        box = await stack.enter_async_context(starting)
        # The client and the secret patterns load while the agent does.
        from keel_actions.box.channel import BoxChannel, client_for

        mask("")
        client = await stack.enter_async_context(client_for(box))
        channel = BoxChannel(
            box, client, questions, attempts, bundle=unpacked.digest, limits=LIMITS, mask=mask
        )
        await channel.wait_until_ready()

        def witnessed() -> list[Finding]:
            box.look()
            return [*attempts.findings(), *reads.findings]

        setting = Setting(
            backend=backend.kind,
            model=model.name,
            isolation="box" if box.isolated else "process",
            trace="broker",
        )
        yield RunningAgent(channel, setting, Control(spec, model), witnessed, lambda: mask(box.output()))
