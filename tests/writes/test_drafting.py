"""What the model is given in a write tool's place, and what becomes of its calls."""

from types import SimpleNamespace

import pytest

from keel_actions.agent.files import AgentFiles
from keel_actions.bundle.build import spec_of
from keel_actions.git.repository import Repository
from keel_actions.harness.converse import response_of
from keel_actions.harness.drafting import Drafting
from keel_actions.harness.proposals import Drafts
from keel_actions.harness.rules import Rulebook
from keel_actions.harness.secrets import MASK
from keel_actions.harness.write_tools import MAX_ARGUMENTS, write_tools_of
from keel_actions.policy.platform import load_platform

FIX = {"service": "search", "replicas": 5}


@pytest.fixture(scope="module")
def spec(unshipped):
    return spec_of(AgentFiles(Repository.holding(unshipped.root).tree("HEAD")), load_platform(None))


def converse(spec, *calls, read=lambda target: {"version": "a", "replicas": 2}):
    """A model makes the calls in turn. Gives the draft, what the model was told, and the tools it had."""
    tools, told, offered = write_tools_of(spec), [], set()
    drafts, uses = Drafts(tools, Rulebook(spec.rules)), []
    code = SimpleNamespace(read=read, write=lambda *_, **__: pytest.fail("the write ran"))

    def model(request):
        offered.update(tool["toolSpec"]["name"] for tool in request["toolConfig"]["tools"])
        if uses:
            result = drafts.answered(request["messages"][-1]["content"][0]["toolResult"], uses[-1])
            told.append(result["content"][0]["text"])
        if len(uses) == len(calls):
            return response_of([{"text": "Done"}], "end_turn", 1, 1)
        name, arguments = calls[len(uses)]
        uses.append({"toolUseId": str(len(uses)), "name": name, "input": arguments})
        return response_of([{"toolUse": uses[-1]}], "tool_use", 1, 1)

    own = [{"toolSpec": {"name": name}} for name in ("get_service", "set_replicas")]
    request = {"messages": [], "toolConfig": {"tools": own}}
    response = Drafting(tools, dict.fromkeys(tools, code)).converse(model, request)
    assert response["output"]["message"]["content"] == [{"text": "Done"}]
    return drafts.made, told, offered


def test_the_write_tool_is_withheld_even_if_the_agent_offers_it(spec):
    assert converse(spec) == (None, [], {"get_service", "propose_set_replicas", "propose_tinker"})


def test_a_question_gets_its_first_valid_proposal_and_no_other(spec):
    calls = [("set_replicas", FIX | {"replicas": replicas}) for replicas in (600, 5, 6)]
    draft, told, _ = converse(spec, *calls)
    assert (draft.action, draft.target, draft.arguments) == ("set_replicas", "search", FIX)
    for words, text in zip(
        ("greater than the maximum", "HUMAN_GO_REQUIRED", "one proposal"), told, strict=True
    ):
        assert words in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("search", "do not fit"),
        ({"service": "search"}, "do not fit"),
        ({"service": "search", "how": "x" * MAX_ARGUMENTS}, "longer than"),
        ({"service": "search", "how": f"set it to {MASK}"}, "a secret"),
    ],
)
def test_arguments_that_cannot_be_proposed(spec, arguments, words):
    draft, (told,), _ = converse(spec, ("propose_tinker", arguments))
    assert draft is None
    assert words in told


@pytest.mark.parametrize(
    ("read", "words"),
    [
        (lambda target: {}[target], "could not be read: KeyError"),
        (lambda target: {"version": "a", "replicas": "private"}, "output_schema/properties/replicas/type"),
        (lambda target: {"version": "a", "replicas": 2, "body": b""}, "not JSON"),
    ],
)
def test_nothing_is_proposed_on_a_state_that_cannot_be_read(spec, read, words):
    draft, (told,), _ = converse(spec, ("propose_set_replicas", FIX), read=read)
    assert draft is None
    assert words in told
    assert "private" not in told
