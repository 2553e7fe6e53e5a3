"""Reads an agent's history as the gate does, and prints what that took. python history.py STORE AGENT"""

import json
import sys
from pathlib import Path
from unittest import mock

from keel_actions.policy.backend import Backend
from keel_actions.release.journal import Journal
from keel_actions.targets.local.target import LocalTarget

target = LocalTarget(Path(sys.argv[1]), Backend())
store = type(target.audit)
with mock.patch.object(store, "get", autospec=True, side_effect=store.get) as get:
    journal = Journal(target, sys.argv[2], with_registry=False)
    history = journal.history("bedrock")
print(
    json.dumps(
        {"newest": journal.last.envelope.sequence, "passed": len(history.passed), "reads": get.call_count}
    )
)
