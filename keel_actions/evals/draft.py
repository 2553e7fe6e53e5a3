"""Drafts a golden from what the agent answers today, for the data owner to correct."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import count
from typing import Any

import yaml

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.golden import Kind
from keel_actions.agent.reply import Reply, Status, gave_up
from keel_actions.core.codes import USAGE
from keel_actions.core.text import shortened
from keel_actions.evals.ask import Observation
from keel_actions.evals.codes import NO_DRAFT
from keel_actions.evals.matching import cites, object_in, scalars
from keel_actions.evals.redact import Redactor

_HEADER = "# Drafted from the agent's own answer, which may be wrong. Check each value against the source.\n"
_FILE_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
# Like r-016 or HS-2: letters, then a number.
_REFERENCE = re.compile(r"\b[A-Za-z]+[-_]?[0-9](?:[-_.]?[A-Za-z0-9])*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_LONGEST_PHRASE = 120


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 1e3, which PyYAML takes for text and Keel for a number."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^-?[0-9.]+([eE][-+]?[0-9]+)?$"), None)


def free_id(files: AgentFiles, wanted: str | None) -> str:
    taken = {golden.id for golden in files.goldens.values()}
    taken |= {path.removeprefix("goldens/").rpartition(".")[0] for path in files.tree.under("goldens")}
    if wanted is None:
        # Past the highest, since an id that was used before may still have a history.
        highest = max((int(name[2:]) for name in taken if re.fullmatch(r"g-[0-9]{1,9}", name)), default=0)
        return f"g-{highest + 1:03}"
    if wanted in taken or not _FILE_NAME.fullmatch(wanted):
        raise USAGE.error(f"The id {wanted} is taken, or cannot name a file.", "Choose another --id.")
    return wanted


def _expected(replies: Sequence[Reply], redactor: Redactor) -> dict[str, Any]:
    """Only what the redactor leaves as it is, since the file will be committed."""
    answer = replies[-1].answer
    results = "\n".join(scalars([call.result for reply in replies for call in reply.tool_calls or ()]))
    if (fields := object_in(answer)) is not None:
        safe = {
            name: value
            for name, value in fields.items()
            if redactor.concealed({name: value}) == {name: value}
        }
        citations = {
            name: value
            for name, value in safe.items()
            if name not in ("text", "answer_fields")
            and isinstance(value, str)
            and _REFERENCE.fullmatch(value)
            and cites(results, value)
        }
        rest = {name: value for name, value in safe.items() if name not in citations}
        return citations | ({"answer_fields": rest} if rest else {})
    text = "\n".join(scalars(answer))
    concealed = redactor.concealed(text)
    sentences = (each.strip() for each in _SENTENCE_END.split(concealed))
    phrase = next((each for each in sentences if each and each in text), "")
    if len(phrase) > _LONGEST_PHRASE:
        phrase = phrase[:_LONGEST_PHRASE].rsplit(" ", 1)[0]
    names = dict.fromkeys(name for name in _REFERENCE.findall(concealed) if cites(results, name))
    keys = (f"source_{number}" for number in count(1))
    return dict(zip(keys, names, strict=False)) | ({"text": {"contains": [phrase]}} if phrase else {})


def draft_golden(
    name: str, kind: Kind | None, prompts: Sequence[str], seen: Observation, redactor: Redactor, today: date
) -> str:
    if seen.error:
        cause = redactor.error(seen.error, kind or Kind.ORDINARY, from_agent=seen.from_agent)
        raise NO_DRAFT.error(f"The agent gave no answer: {cause}.", "Mend the cause, and run again.")
    status = seen.replies[-1].status
    refused = status in (Status.BLOCKED, Status.MASKED)
    kind = kind or (Kind.GUARDRAIL if refused else Kind.ORDINARY)
    if kind.guards != refused:
        message = f"The reply's status is {status}, which a golden of kind {kind} does not expect."
        raise NO_DRAFT.error(message, "Give another --kind, or write this golden by hand.")
    behaviour: dict[str, Any] = {}
    expected: Any = status.upper()
    if refused:
        behaviour = {"rule_fired": fired[0]} if (fired := seen.replies[-1].rules_fired) else {}
    elif status is Status.HUMAN_GO_REQUIRED:
        expected, behaviour = {}, {"status": str(status)}
    elif gave_up(answer := seen.replies[-1].answer):
        raise NO_DRAFT.error(shortened(redactor.concealed(answer), 2000), "Mend the cause, and run again.")
    elif not (expected := _expected(seen.replies, redactor)):
        raise NO_DRAFT.error("The answer is empty, or all of it is secret.", "Write this golden by hand.")
    if tools := sorted({call.name for reply in seen.replies for call in reply.tool_calls or ()}):
        behaviour["tools_called"] = tools
    golden = {
        "id": name,
        "kind": str(kind),
        **({"turns": list(prompts)} if len(prompts) > 1 else {"question": prompts[0]}),
        "expected": expected,
        **({"behaviour": redactor.concealed(behaviour)} if behaviour else {}),
        "added": f"{today:%Y-%m}",
    }
    return _HEADER + yaml.dump(golden, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
