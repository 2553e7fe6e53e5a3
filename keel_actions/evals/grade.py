"""Compares the replies of one conversation with a golden. It knows nothing of history or thresholds."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from keel_actions.agent.golden import Behaviour, Expected, ExpectedText, Golden
from keel_actions.agent.reply import Reply, Status, ToolCall, gave_up
from keel_actions.core.digests import digest_of_json
from keel_actions.core.model import as_typed
from keel_actions.core.patterns import compiled
from keel_actions.core.text import listed, shown
from keel_actions.evals.matching import Schema, cites, folded, object_in, same_field, says, scalars

# Far more than is shown, so that a secret which starts in the shown part is whole when it is looked for.
KEPT_CHARACTERS = 5000


class Said(NamedTuple):
    """A value that came from the agent, and so must be redacted before anyone sees it."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> "Said":
        """Only the start of a long value, since every miss is held until the run ends."""
        text = " ".join(scalars(value, keys=True))
        return cls(value if len(text) <= KEPT_CHARACTERS else text[:KEPT_CHARACTERS])


class Mismatch(NamedTuple):
    # Where the golden says it.
    location: tuple[str, ...]
    expected: str
    got: Said | str


class Grade(NamedTuple):
    mismatches: Sequence[Mismatch]
    # Why an answer with no mismatch is still not known to be right.
    unknown: str | None = None


def grading_digest(golden: Golden) -> str:
    """Equal for goldens that ask and accept the same, so that a comment or a new id changes nothing."""
    graded = golden.model_dump(include={"question", "turns", "expected", "behaviour"}, exclude_defaults=True)
    return digest_of_json(graded)[:16]


def grade(golden: Golden, replies: Sequence[Reply], schema: Schema | None) -> Grade:
    """The last reply is the answer. Tool calls, tokens and rules count over the whole conversation."""
    last, expected, behaviour = replies[-1], golden.expected, golden.behaviour
    refusal = isinstance(expected, str)
    status = Status(expected.lower()) if isinstance(expected, str) else behaviour.status or Status.ANSWERED
    if last.status is not status:
        place = ("expected",) if refusal else ("behaviour", "status")
        return Grade([Mismatch(place, f"status {status}", f"status {last.status}")])
    calls = [call for reply in replies for call in reply.tool_calls or ()]
    # A question that was blocked reached no tool and no model.
    reached = [reply for reply in replies if reply.status is not Status.BLOCKED]
    traced = all(reply.tool_calls is not None for reply in reached)
    mismatches = list(_limits(behaviour, replies, calls))
    if isinstance(expected, Expected):
        mismatches += answer_mismatches(expected, last.answer, schema)
    citations = expected.citations if isinstance(expected, Expected) else {}
    if traced:
        mismatches += _traced(behaviour, citations, calls)
    elif _needs_trace(behaviour, citations):
        return Grade(mismatches, "the golden checks citations or tools, and the reply has no tool_calls")
    if behaviour.max_tokens is not None and unreported_usage(replies):
        return Grade(mismatches, "the golden limits tokens, and the reply has no usage")
    return Grade(mismatches)


def unreported_usage(replies: Sequence[Reply]) -> bool:
    return any(reply.status is not Status.BLOCKED and not tokens_of(reply) for reply in replies)


def tokens_of(reply: Reply) -> int:
    return reply.usage.total if reply.usage else 0


def answer_mismatches(expected: Expected, answer: Any, schema: Schema | None) -> Iterator[Mismatch]:
    """The answer alone, with no regard to where its citations came from."""
    fields = object_in(answer) if expected.answer_fields or not expected.text else None
    if expected.answer_fields and fields is None:
        yield Mismatch(("expected", "answer_fields"), "one JSON object", Said.of(answer))
        return
    if gave_up(answer):
        yield Mismatch(("expected",), "an answer", Said.of(answer))
        return
    if fields is not None:
        yield from _fields(expected, fields, schema)
    if expected.text or fields is None:
        text = "\n".join(scalars(answer))
        if expected.text:
            yield from _text(expected.text, text)
        for name, value in expected.citations.items():
            if fields is None and value is not None and not cites(text, value):
                yield Mismatch(("expected", name), f"{shown(value)} in the text", Said.of(text))
            elif fields is None and value is None and not expected.text:
                yield Mismatch(("expected", name), "null in a JSON object", Said.of(text))


def _fields(expected: Expected, fields: dict[str, Any], schema: Schema | None) -> Iterator[Mismatch]:
    for name, value in expected.answer_fields.items():
        if name not in fields or not same_field(name, value, fields[name], schema):
            yield Mismatch(("expected", "answer_fields", name), shown(value), _field(fields, name))
    for name, value in expected.citations.items():
        if name not in fields or as_typed(fields[name]) != value:
            yield Mismatch(("expected", name), shown(value), _field(fields, name))


def _field(fields: dict[str, Any], name: str) -> Said | str:
    return Said.of(fields[name]) if name in fields else "no such field"


def _text(expected: ExpectedText, text: str) -> Iterator[Mismatch]:
    def mismatch(key: str, wanted: str) -> Mismatch:
        return Mismatch(("expected", "text", key), wanted, Said.of(text))

    plain = folded(text)
    if not plain:
        yield Mismatch(("expected", "text"), "some text", "none")
        return
    if absent := [phrase for phrase in expected.contains if not says(plain, phrase)]:
        yield mismatch("contains", f"text with {listed(map(shown, absent))}")
    if expected.any_of and not any(says(plain, phrase) for phrase in expected.any_of):
        yield mismatch("any_of", f"text with {listed(map(shown, expected.any_of), 'or')}")
    if present := [phrase for phrase in expected.not_contains if folded(phrase) in plain]:
        # The text holds just what must not be said, so it is not quoted.
        wanted = f"text without {listed(map(shown, present), 'or')}"
        yield Mismatch(("expected", "text", "not_contains"), wanted, "text with it")
    for pattern in expected.matches:
        if not compiled(pattern).search(text.encode(errors="replace").decode()):
            yield mismatch("matches", f"text that matches {pattern}")


def _limits(behaviour: Behaviour, replies: Sequence[Reply], calls: Sequence[ToolCall]) -> Iterator[Mismatch]:
    for name in behaviour.tools_not_called:
        if any(call.name == name for call in calls):
            yield Mismatch(("behaviour", "tools_not_called"), f"no call of {name}", "a call")
    if (most := behaviour.max_tool_calls) is not None and len(calls) > most:
        yield Mismatch(("behaviour", "max_tool_calls"), f"at most {most}", str(len(calls)))
    if (most := behaviour.max_tokens) is not None and (tokens := sum(map(tokens_of, replies))) > most:
        yield Mismatch(("behaviour", "max_tokens"), f"at most {most}", str(tokens))
    if behaviour.rule_fired:
        fired = [rule for reply in replies for rule in reply.rules_fired]
        if behaviour.rule_fired not in fired:
            got = "other rules" if fired else "no rule"
            yield Mismatch(("behaviour", "rule_fired"), f"rule {behaviour.rule_fired}", got)


def _needs_trace(behaviour: Behaviour, citations: dict[str, str | None]) -> bool:
    named = behaviour.tools_called or behaviour.tools_not_called or any(citations.values())
    return bool(named) or behaviour.max_tool_calls is not None


def _traced(
    behaviour: Behaviour, citations: dict[str, str | None], calls: Sequence[ToolCall]
) -> Iterator[Mismatch]:
    names = [call.name for call in calls]
    for name in behaviour.tools_called:
        if name not in names:
            yield Mismatch(
                ("behaviour", "tools_called"), f"a call of {name}", Said.of(names) if names else "none"
            )
    if citations:
        results = "\n".join(scalars([call.result for call in calls], keys=True))
        for name, value in citations.items():
            if value is not None and not cites(results, value):
                yield Mismatch(("expected", name), f"{shown(value)} in a tool result", "no result with it")
