"""Runs one job in a box, or as a plain process where there can be none, and leaves nothing of it running."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path

from keel_actions.box import warden
from keel_actions.box.bpf import system_call_filter
from keel_actions.box.census import census
from keel_actions.box.codes import LIMIT, NO_BOX
from keel_actions.box.job import LIBRARIES, MIB, PYTHON, Job, Limits
from keel_actions.box.packets import Tap
from keel_actions.box.tripwires import Tripwires, make_decoys
from keel_actions.box.walls import HOME, in_view, walls
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.sockets import readable
from keel_actions.core.codes import PROGRAM_FAILED
from keel_actions.core.findings import KeelError

_WATCH_SECONDS = 0.05
_TAIL_BYTES = 1 << 16
_SET_UP = (
    "Install bubblewrap 0.9 or later, and allow user namespaces. On Ubuntu 24.04: sudo apt-get install "
    "bubblewrap && sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
)


class _CannotStart(Exception):
    """Raised before any of the job's code has run."""


def rlimits(limits: Limits) -> dict[str, int]:
    """The kernel's backstop between two counts. Threads' stacks count as data, hence the room."""
    return {
        "RLIMIT_NPROC": limits.tasks * 2,
        "RLIMIT_DATA": limits.memory * 2 + limits.tasks * 8 * MIB,
        "RLIMIT_FSIZE": limits.scratch,
        "RLIMIT_NOFILE": 4096,
        "RLIMIT_CORE": 0,
    }


class Box:
    """A started job. Its only way out is to connect to `outlet`; the only way in is to connect to `door`."""

    outlet: socket.socket
    # Its exit code.
    ended: asyncio.Task[int]

    def __init__(self, job: Job, attempts: Attempts, stack: ExitStack, *, isolated: bool) -> None:
        self.isolated = isolated
        self._job, self._attempts, self._stack = job, attempts, stack
        # A socket's path must be short.
        folder = None if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp"
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keel-box-", dir=folder)))
        self.door = self._scratch / "door"
        self._looks: list[Callable[[], None]] = []
        self._proc: int | None = None
        self._tail, self._written = b"", 0
        shown = [*in_view(job), *filter(None, [job.writable])]
        hidden = (place for place in job.guarded if not any(map(place.is_relative_to, shown)))
        self._decoys = make_decoys(hidden if isolated else (), self._scratch)
        self._control, theirs = socket.socketpair()
        stack.enter_context(self._control)
        with theirs:
            self._process = self._spawn(theirs.fileno())
        stack.enter_context(self._process)
        stack.callback(self.kill)
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)

    def _spawn(self, control: int) -> "subprocess.Popen[bytes]":
        job = self._job
        home, scratch = (HOME, "/tmp") if self.isolated else (str(self._scratch),) * 2
        # Some builds of Python find their own library by this alone.
        loader = {"LD_LIBRARY_PATH": str(LIBRARIES)} if "LD_LIBRARY_PATH" in os.environ else {}
        usual = {"HOME": home, "TMPDIR": scratch, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **loader}
        plan = {
            "boxed": self.isolated,
            "command": job.command,
            "environment": {**usual, **job.environment},
            "rlimits": rlimits(job.limits) if self.isolated else {},
        }
        walled, descriptors = self._bubblewrap() if self.isolated else ([], [])
        return subprocess.Popen(
            [*walled, PYTHON, "-I", "-S", "-B", warden.__file__, str(control), json.dumps(plan)],
            cwd=self._scratch,
            env=loader,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=(control, *descriptors, *job.descriptors),
            start_new_session=True,
        )

    def _bubblewrap(self) -> tuple[list[str], list[int]]:
        if not (program := shutil.which("bwrap")):
            raise _CannotStart("bubblewrap is not installed")
        if not (calls := system_call_filter()):
            raise _CannotStart("this machine is neither x86_64 nor aarch64")
        (self._scratch / "seccomp").write_bytes(calls)
        seccomp = self._stack.enter_context((self._scratch / "seccomp").open("rb")).fileno()
        if self._job.writable and os.geteuid() == 0:
            # As in the warden, a user namespace may have no such user.
            with suppress(OSError):
                os.chown(self._job.writable, warden.NOBODY, warden.NOBODY)
        return [program, *walls(self._job, self._scratch, self._decoys), "--seccomp", str(seccomp)], [seccomp]

    async def _release(self) -> None:
        """Take what the warden hands out, set the watches, and only then let the command start."""
        await readable(self._control)
        _, handed, _, _ = socket.recv_fds(self._control, 1, 4)
        if not handed:
            self._process.wait()
            raise _CannotStart(self.output().strip().rpartition("\n")[2])
        for descriptor in handed:
            os.set_inheritable(descriptor, False)
        self.outlet = self._stack.enter_context(socket.socket(fileno=handed[0]))
        with socket.socket(fileno=handed[1]) as door:
            door.bind(str(self.door))
            door.listen(1024)
        if self.isolated:
            self._set_watches(*handed[2:])
        self._read_on(self._output, self._read_output)
        self._control.send(b".")
        self.ended = asyncio.create_task(self._watch())
        # If the watch itself fails, the job must not run on unwatched.
        self.ended.add_done_callback(lambda _: self.kill())

    def _set_watches(self, packets: int, proc: int) -> None:
        self._proc = proc
        self._stack.callback(os.close, proc)
        tap = self._stack.enter_context(closing(Tap(packets, self.outlet.getsockname()[1], self._attempts)))
        tripwires = self._stack.enter_context(closing(Tripwires(self._decoys, self._attempts)))
        self._looks += [tap.look, tripwires.look]
        self._read_on(tap.fileno(), tap.look)

    def _read_on(self, descriptor: int, read: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        loop.add_reader(descriptor, read)
        self._stack.callback(loop.remove_reader, descriptor)

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            if not (data := os.read(self._output, MIB)):
                asyncio.get_running_loop().remove_reader(self._output)
            self._tail = (self._tail + data)[-_TAIL_BYTES:]
            self._written += len(data)
        if self._written > self._job.limits.output:
            self._past_limit(f"printed more than {self._job.limits.output // MIB} MiB")

    def _past_limit(self, what: str) -> None:
        self._attempts.record(LIMIT, f"The agent {what}, and was ended.", "Find the loop or leak behind it.")
        self.kill()

    async def _watch(self) -> int:
        limits = self._job.limits
        while self._process.poll() is None:
            if self._proc is not None:
                use = census(self._proc)
                if use.memory > limits.memory:
                    self._past_limit(f"held more than {limits.memory // MIB} MiB of memory")
                elif use.tasks > limits.tasks:
                    self._past_limit(f"ran more than {limits.tasks} processes and threads")
            await asyncio.sleep(_WATCH_SECONDS)
        return self._process.returncode

    async def _end(self) -> None:
        self.ended.cancel()
        self.kill()
        while self._process.poll() is None or (self._proc is not None and census(self._proc).tasks):
            await asyncio.sleep(0.002)
        self.look()
        self._looks.clear()

    def look(self) -> None:
        """Bring the attempts up to this moment."""
        for look in self._looks:
            look()

    def output(self) -> str:
        """The end of what the job has printed, unmasked."""
        self._read_output()
        return self._tail.decode(errors="replace")

    def kill(self) -> None:
        # Until it is reaped its id cannot be another's. After that, closing the control socket ends the rest.
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


async def _started(job: Job, attempts: Attempts, stack: ExitStack, ways: Sequence[bool]) -> Box:
    for isolated in ways:
        with ExitStack() as attempt:
            try:
                box = Box(job, attempts, attempt, isolated=isolated)
                await box._release()
            except _CannotStart as error:
                cause = error
            else:
                stack.push(attempt.pop_all())
                return box
    if isolated:
        raise NO_BOX.error(f"No box could be made: {cause}.", _SET_UP)
    raise PROGRAM_FAILED.error(f"Python did not start: {cause}.", f"Check that {PYTHON} runs.")


@asynccontextmanager
async def open_box(job: Job, attempts: Attempts, *, require_box: bool) -> AsyncIterator[Box]:
    """The job has no deadline of its own: it ends with this context, or with Keel."""
    with ExitStack() as stack:
        box = await _started(job, attempts, stack, (True,) if require_box else (True, False))
        try:
            yield box
        finally:
            await box._end()


def box_problem() -> str | None:
    """Why no box can be made here, if none can."""

    async def try_one() -> None:
        async with open_box(Job([str(PYTHON), "-V"]), Attempts(), require_box=True):
            pass

    try:
        asyncio.run(try_one())
    except KeelError as error:
        return str(error)
    return None
