"""What `keel approve` and `keel reject` share."""

import re
from argparse import ArgumentTypeError

from keel_actions.cli.options import Workspace
from keel_actions.harness.proposals import ID
from keel_actions.release.journal import Journal
from keel_actions.writes.desk import Desk


def proposal_id(text: str) -> str:
    if not re.fullmatch(ID, typed := text.strip().lower()):
        raise ArgumentTypeError(f"{text} is not a proposal's id, which has 16 hex digits")
    return typed


def open_desk(workspace: Workspace) -> Desk:
    return Desk(Journal(workspace.target(workspace.agent), workspace.agent), workspace.repository)
