"""For each action but the eval gate: from its inputs, the event and platform.yaml to one verb."""

import json
import shlex
from pathlib import Path

from keel_actions.github.codes import TRIGGER_REFUSED
from keel_actions.github.event import Trigger
from keel_actions.github.step import Call, Step, wrong_input
from keel_actions.policy.platform import Platform, Stage

# agent.yml has an output for each shard's digest.
MAX_SHARDS = 8

_GROUP_OF_VERB = {
    **dict.fromkeys(("init", "rule", "seat"), "check"),
    **dict.fromkeys(("baseline", "build", "lock"), "build"),
    "fleet": "fleet",
}


def model_group(platform: Platform) -> str:
    return "release" if platform.backend.kind in ("script", "bedrock") else "models"


def _check_group() -> str:
    """Templates are judged by Checkov, which uv installs."""
    return "build" if Path("infra").exists() else "check"


def any_verb(call: Call) -> Step:
    try:
        command = shlex.split(call.input("command"))
    except ValueError as error:
        raise wrong_input("command", call.input("command"), "with each quote closed") from error
    if command[:1] == ["keel"]:
        del command[0]
    if not command:
        raise wrong_input("command", call.input("command"), "a verb and its options, such as: audit verify")
    if "--json" in command:
        raise wrong_input("command", call.input("command"), "without --json, and read the `outputs` output")
    verb = command[0]
    if verb == "check":
        return Step(command, _check_group())
    if verb in ("eval", "golden") and any(word.split("=")[0] == "--url" for word in command):
        return Step(command, "url")
    if verb in ("ask", "demo", "deploy", "drill", "eval", "golden", "record", "ship"):
        return Step(command, model_group(call.platform), needs_box=True)
    return Step(command, _GROUP_OF_VERB.get(verb, "release"))


def _shards(call: Call) -> int:
    text = call.input("shards") or "1"
    if text not in map(str, range(1, MAX_SHARDS + 1)):
        raise wrong_input("shards", text, f"a whole number from 1 to {MAX_SHARDS}")
    return int(text)


def platform_check(call: Call) -> Step:
    call.note_stage()
    event, stage, shards = call.event, call.platform.stage, _shards(call)
    if call.accepted_trigger() is Trigger.CHANGE:
        base = event.protected_ref
        if shards > 1 and stage is not Stage.CHECK and not event.from_fork:
            call.outputs["matrix"] = json.dumps(list(range(1, shards + 1)))
    elif stage is Stage.SHIP:
        base = event.commit
        call.outputs["release"] = True
        call.notes.append("This job checks the files. The release job judges rulings since the last release.")
    else:
        base = event.before or event.commit
    return Step(["check", f"--base={base}", f"--head={event.commit}"], _check_group(), needs_history=True)


def _release_step(call: Call, verb: str, *inputs: str) -> list[str]:
    event, stage = call.event, call.platform.stage
    if call.accepted_trigger() is not Trigger.MERGE:
        raise TRIGGER_REFUSED.error(
            f"Only a push to {event.default_branch} is released, and this is {event.name} for {event.ref}.",
            "Merge the change.",
        )
    if stage is not Stage.SHIP:
        raise TRIGGER_REFUSED.error(
            f"The platform is at its {stage} stage, which releases nothing.",
            "Ask the platform's maintainers to set `stage: ship` in platform.yaml.",
        )
    return [verb, "--target=aws", f"--head={event.commit}", *call.options("bundle", *inputs)]


def build_sign(call: Call) -> Step:
    match call.input("step"):
        case "build":
            return Step(_release_step(call, "build"), "build")
        case "sign" if call.input("digest"):
            return Step(_release_step(call, "sign", "digest"), "release")
        case "sign":
            raise wrong_input("digest", "", "the build job's digest output")
        case other:
            raise wrong_input("step", other, "build or sign")


def deploy(call: Call) -> Step:
    return Step(_release_step(call, "deploy", "digest"), "release", needs_history=True)
