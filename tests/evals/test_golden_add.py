import pytest
import yaml

from tests.support.cli import keel
from tests.support.evals import RIGHT, golden, http_agent, write_goldens

FOUND = [{"name": "find", "result": {"id": "r-016", "state": "shipped"}}]
TOKEN = "ghp_" + "a1B2" * 9


def add(folder, reply, *arguments):
    with http_agent(lambda *_: reply) as url:
        return keel("golden", "add", *arguments, "--url", url, cwd=folder)


def evaluated(folder, reply):
    with http_agent(lambda *_: reply) as url:
        return keel("eval", "--url", url, cwd=folder).code


@pytest.mark.parametrize(
    ("reply", "drafted"),
    [
        (
            {
                "answer": {"row": "r-016", "in": "NO", "n": "1e3", "x": 1e22, "key": TOKEN},
                "tool_calls": FOUND,
            },
            {
                "expected": {"row": "r-016", "answer_fields": {"in": "NO", "n": "1e3", "x": 1e22}},
                "behaviour": {"tools_called": ["find"]},
            },
        ),
        (
            {"answer": f"Use {TOKEN} now. It has shipped.\nSee r-016 or r-999.", "tool_calls": FOUND},
            {"expected": {"source_1": "r-016", "text": {"contains": ["It has shipped."]}}},
        ),
        (
            {"status": "masked", "answer": "private", "rules_fired": ["pii"]},
            {"kind": "guardrail", "expected": "MASKED", "behaviour": {"rule_fired": "pii"}},
        ),
        ({"status": "HUMAN_GO_REQUIRED"}, {"behaviour": {"status": "HUMAN_GO_REQUIRED"}}),
    ],
)
def test_a_draft_passes_the_answer_it_came_from_and_fails_another(tmp_path, reply, drafted):
    assert TOKEN not in add(tmp_path, reply, "Hello: 1.10", "And # then?").ok().out
    written = yaml.safe_load((tmp_path / "goldens/g-001.yaml").read_text())
    assert written["turns"] == ["Hello: 1.10", "And # then?"]
    assert {key: written[key] for key in drafted} == drafted
    assert (evaluated(tmp_path, reply), evaluated(tmp_path, RIGHT)) == (0, 1)


def test_a_draft_takes_the_next_id_and_overwrites_nothing(tmp_path):
    write_goldens(tmp_path, [golden("g-007", retired="2027-01")])
    assert add(tmp_path, RIGHT, "Q", "--kind", "trap", "--json").json["path"] == "goldens/g-008.yaml"
    for name in ("g-007", "../escape"):
        assert add(tmp_path, RIGHT, "Q", "--id", name).code == 2
    assert len(list(tmp_path.rglob("*.yaml"))) == 2


@pytest.mark.parametrize(
    ("reply", "arguments"), [({"status": "error"}, []), ({"answer": ""}, []), (RIGHT, ["--kind", "redteam"])]
)
def test_a_reply_that_makes_no_golden_writes_nothing(tmp_path, reply, arguments):
    assert add(tmp_path, reply, "Q", *arguments, "--json").codes == {"golden-not-drafted"}
    assert not list(tmp_path.iterdir())
