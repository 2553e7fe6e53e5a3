"""What an action is given, and what it decides to run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.github.codes import TRIGGER_REFUSED
from keel_actions.github.event import Event, Trigger
from keel_actions.policy.platform import Platform, Stage, load_platform

_UNENFORCED = {
    Stage.CHECK: "goldens are not asked, and Keel does not sign, deploy, contain or record what runs",
    Stage.EVAL: "Keel does not sign, deploy, contain or record what runs, nor stop an unruled commit on the"
    " default branch from going live",
}


@dataclass(frozen=True)
class Step:
    """One verb, and what it needs around it."""

    command: Sequence[str]
    # The requirements that it needs.
    group: str
    needs_box: bool = False
    needs_history: bool = False
    # Its digest becomes an output.
    shard_file: Path | None = None


@dataclass
class Call:
    """One use of an action. Its notes and outputs join whatever report comes of it, a failure's too."""

    environ: Mapping[str, str] = field(repr=False)
    notes: list[str] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def event(self) -> Event:
        return Event.of_run(self.environ)

    @cached_property
    def platform(self) -> Platform:
        return load_platform()

    def input(self, name: str) -> str:
        return self.environ.get(f"KEEL_INPUT_{name.upper().replace('-', '_')}", "").strip()

    def options(self, *names: str) -> list[str]:
        """The inputs that were given, as options of the same name. With `=`, no value can become a flag."""
        return [f"--{name}={value}" for name in names if (value := self.input(name))]

    def jobs(self) -> dict[str, Any]:
        """The `needs` context: each earlier job's result and outputs."""
        jobs: dict[str, Any] = json.loads(self.input("needs") or "{}")
        return jobs

    def note_stage(self) -> None:
        stage = self.platform.stage
        self.outputs["stage"] = stage
        if stage in _UNENFORCED:
            self.notes.append(f"Not enforced at the platform's {stage} stage: {_UNENFORCED[stage]}.")

    def accepted_trigger(self) -> Trigger:
        event = self.event
        if event.trigger is Trigger.REFUSED:
            raise TRIGGER_REFUSED.error(
                f"Keel does not run on {event.name} for {event.ref}: it judges changes, and releases pushes"
                " to the default branch.",
                "Give the calling workflow these triggers and no other:\n"
                "  on:\n    pull_request:\n    merge_group:\n"
                f"    push:\n      branches: [{event.default_branch}]",
            )
        return event.trigger


def wrong_input(name: str, value: str, wanted: str) -> KeelError:
    return USAGE.error(f"The input {name} is {value!r}.", f"Under `with:`, give {name} {wanted}.")
