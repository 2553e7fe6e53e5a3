"""Try the AWS target with no AWS: run the stand-ins, with an agent enrolled, until Ctrl-C."""

import argparse
import shlex
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from keel_actions.core.files import PACKAGE, shipped
from keel_actions.core.findings import KeelError
from keel_actions.git.repository import Repository
from tests.rig.first_change import vouched_for
from tests.rig.rig import Rig

GUIDE = """The stand-ins are at {url}, and the agent is enrolled. In {agent}:

  {folder}/workflow ship --target aws            as agent.yml, on a push of HEAD
  {folder}/operator ask --target aws QUESTION    as a person with an AWS profile
  {folder}/operator audit verify --target aws

Ctrl-C ends the stand-ins, and all that they hold.
"""


def _install(rig):
    """A copy of Keel whose platform.yaml is the rig's, since a workflow may not name another."""
    shutil.copytree(PACKAGE, rig.folder / PACKAGE.name)
    for name in ("examples", "requirements", "template-repo"):
        (rig.folder / name).symlink_to(shipped(name))


def _write_command(path, variables):
    settings = [f"{name}={value}" for name, value in {**variables, "PYTHONPATH": path.parent}.items()]
    command = shlex.join(["env", *settings, sys.executable, "-P", "-m", "keel_actions"])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o700)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.rig", description=__doc__)
    parser.add_argument("agent", type=Path, help="an agent's repository")
    parser.add_argument("--private", action="store_true", help="sign with KMS, as a private repository does")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="keel-rig-") as folder, Rig(folder) as rig, ExitStack() as stack:
        try:
            repository = Repository.holding(args.agent.resolve())
            rig.enrol(repository.root)
            github = stack.enter_context(vouched_for(rig, repository.root))
        except (KeelError, OSError) as error:
            parser.error(str(error))
        _install(rig)
        job = rig.run("HEAD", repository_visibility="private" if args.private else "public")
        claims = rig.issuer.jobs[job["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]]

        def follow_head(call):
            if call.service == "oidc":
                claims["sha"] = repository.tree("HEAD").commit

        rig.before.append(follow_head)
        _write_command(rig.folder / "workflow", {**job, **github})
        _write_command(rig.folder / "operator", rig.person())
        print(GUIDE.format(url=rig.url, agent=repository.root, folder=folder), flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
