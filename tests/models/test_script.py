import asyncio

import pytest

from keel_actions.broker.models import open_model
from keel_actions.core.findings import KeelError
from keel_actions.harness.converse import content_of, text_of
from keel_actions.policy.backend import Backend

SCRIPT = b"""
lines:
  - question: Where is order 0?
    answer: Nowhere.
  - question: ["Where is order {order}?", "Find \\"{order}\\" (now)"]
    calls:
      - get_order:
          id: ${order}
      - if: get_order.parcel
        track:
          id: ${get_order.parcel}
    answers:
      - if: get_order.count > `1`
        answer: {count: "${get_order.count}", note: "${get_order.count} of ${order}"}
      - if: track
        answer: It is ${track}.
  - question: Where is order 9?
    answer: An earlier line fits first.
"""


def step(question, *results, script=SCRIPT, tools=True):
    """What the model says after it has been given these results, one for each call that it made."""
    model = open_model(Backend(), None, script)
    request = {"messages": [{"role": "user", "content": [{"text": question}]}]}
    request |= {"toolConfig": {"tools": []}} if tools else {}
    for result in results:
        said = asyncio.run(model.converse(request))["output"]["message"]
        reply = {"toolUseId": said["content"][0]["toolUse"]["toolUseId"], "content": [{"json": result}]}
        request["messages"] += [said, {"role": "user", "content": [{"toolResult": reply}]}]
    return asyncio.run(model.converse(request))


@pytest.mark.parametrize("question", ["Where is order Å-9?", " where IS\norder Å-9 ", "Find “Å-9” (now)!"])
def test_a_question_fits_however_it_is_typed(question):
    use = content_of(step(question))[0]["toolUse"]
    assert (use["name"], use["input"]) == ("get_order", {"id": "Å-9"})


def test_the_first_line_that_fits_is_used():
    assert text_of(step("where is order 0")) == "Nowhere."
    assert step("Where is order 9?")["stopReason"] == "tool_use"


def test_the_answer_follows_what_the_tools_returned():
    assert text_of(step("Where is order 1?", {"count": 2})) == '{"count": 2, "note": "2 of 1"}'
    assert text_of(step("Where is order 1?", {"parcel": "P"}, "in Leeds")) == "It is in Leeds."


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        (["What time is it?"], {}, "has no line for this question. Add one to offline-model.yaml"),
        (["Where is order 1?"], {"tools": False}, "was given no tools"),
        (["Where is order 1?", {"count": 1}], {}, "no `if` in offline-model.yaml that holds"),
        (["Where is order 1?", {"count": "two"}], {}, "could not work out"),
    ],
)
def test_what_it_cannot_answer_it_says_plainly(arguments, options, said):
    assert said in text_of(step(*arguments, **options))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{question: Hi}", "give either answer or answers"),
        ("{question: Hi, anwser: x}", "The nearest is answer"),
        ("{question: Hi, answer: '${a b}'}", "`a b` is not JMESPath"),
        ("{question: Hi, answers: [{if: a > 1, answer: x}]}", "numbers as `1`"),
        ("{question: '{a} {a}', answer: x}", "captured twice"),
        ("{question: Hi, calls: {one: {}, two: {}}, answer: x}", "names one tool"),
    ],
)
def test_a_faulty_script_is_refused_with_its_line(line, said):
    with pytest.raises(KeelError) as caught:
        step("Hi", script=f"lines:\n  - {line}".encode())
    assert said in str(caught.value)
    assert caught.value.findings[0].place == "offline-model.yaml:2"


def test_no_script_is_unmeasured():
    with pytest.raises(KeelError) as caught:
        step("Hi", script=None)
    assert caught.value.findings[0].nature.value == "UNMEASURED"
