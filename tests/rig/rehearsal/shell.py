"""What a rehearsal's shell has: the stand-ins' settings, and `keel`, `gh` and `rig` first on its PATH."""

import json
import re
import secrets
import shlex
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from tests.rig.rehearsal.commands import Typed
from tests.rig.rehearsal.organisation import FOREIGN
from tests.rig.server import Response, Server
from tests.support.cli import ROOT

PAGE = ROOT / "docs/rehearsal.md"

# The stand-ins' state is in the rig's process, so `gh` and `rig` only hand over what was typed.
_CLIENT = """
import http.client, json, os, sys
port, secret, *words = sys.argv[1:]
typed = {"words": words, "cwd": os.getcwd(), "stdin": sys.stdin.read() if "set" in words[1:3] else ""}
connection = http.client.HTTPConnection("127.0.0.1", int(port))
connection.request("POST", "/", json.dumps(typed), {"Authorization": f"Bearer {secret}"})
reply = connection.getresponse()
code = int(reply.headers.get("Exit-Code", 2))
print(reply.read().decode(), end="", file=sys.stderr if code == 2 else sys.stdout)
sys.exit(code)
"""


def _write_program(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o700)


@contextmanager
def shell_for(org):
    """Gives the file that a shell sources to enter the rehearsal."""
    secret, one_at_a_time = secrets.token_hex(16), threading.Lock()

    def respond(request):
        if request.bearer != secret:
            return Response(401, b"This command belongs to another rehearsal.\n")
        sent = json.loads(request.body)
        typed = Typed(org, Path(sent["cwd"]), sent["stdin"])
        with one_at_a_time:
            code = typed.run(sent["words"])
        return Response(200, typed.out.getvalue().encode(), {"Exit-Code": code})

    programs, entry = org.folder / "bin", org.folder / "enter"
    programs.mkdir()
    with closing(Server(respond)) as server:
        for name in ("gh", "rig"):
            _write_program(
                programs / name, sys.executable, "-IS", "-c", _CLIENT, server.server_port, secret, name
            )
        # As an editable install of the maintainer's clone.
        clone = f"PYTHONPATH={org.folder / 'keel'}"
        _write_program(programs / "keel", "env", clone, sys.executable, "-P", "-m", "keel_actions")
        lines = [
            f"unset $(env | grep -oE '^({'|'.join(FOREIGN)})[A-Za-z0-9_]*') RIG",
            *(f"export {name}={shlex.quote(value)}" for name, value in org.variables.items()),
            f"export RIG={shlex.quote(str(org.folder))}",
            'export PATH="$RIG/bin:$PATH"',
            'cd "$RIG/keel"',
        ]
        entry.write_text("".join(f"{line}\n" for line in lines))
        yield entry
    assert not server.crashes, server.crashes[0]


def steps():
    """The commands under each numbered heading of the page."""
    sections = re.split(r"(?m)^## ", PAGE.read_text())
    return ["".join(re.findall(r"(?s)```sh\n(.*?)```", each)) for each in sections if each[0].isdigit()]


def type_in(entry, commands):
    """True if each line ends with the exit code that its comment gives, or else with 0."""
    script, lines = ['. "$0" || exit'], iter(commands.splitlines())
    for line in lines:
        document = [*iter(lines.__next__, "EOF"), "EOF"] if line.endswith("<<EOF") else []
        expected = re.search(r"# exits (\d)", line)
        script += [f"printf '$ %s\\n' {shlex.quote(line)} >&2", line, *document]
        script.append(f"test $? = {expected[1] if expected else 0} || exit")
    return subprocess.run(["sh", "-c", "\n".join(script), entry]).returncode == 0
