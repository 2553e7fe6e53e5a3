import json
from collections import Counter

import pytest

from keel_actions.agent.files import AgentFiles
from keel_actions.core.findings import Code, KeelError
from keel_actions.core.tree import tree_of
from keel_actions.evals.run import Records, Shard
from keel_actions.evals.shards import merge, vouch_for
from tests.support.cli import keel
from tests.support.evals import (
    RIGHT,
    WRONG,
    FakeAgent,
    MemoryStore,
    codes,
    contents,
    golden,
    http_agent,
    run,
    suite,
    write_goldens,
)


def shard(folder, agent, count):
    with http_agent(lambda body, _: agent.next_reply(body["prompt"])) as url:
        return [
            keel(
                "eval", "--url", url, "--shard", f"{n}/{count}", "--out", f"shards/{n}.json", cwd=folder
            ).code
            for n in range(1, count + 1)
        ]


def merged(folder):
    return keel("eval", "--merge", "shards", "--json", cwd=folder)


@pytest.mark.parametrize("count", [1, 3, 7])
def test_shards_ask_every_golden_once(tmp_path, count):
    write_goldens(tmp_path, suite(5))
    assert shard(tmp_path, agent := FakeAgent(), count) == [0] * count
    assert agent.asked == Counter(f"g{number}" for number in range(5))
    assert merged(tmp_path).ok().json["passed"] == 5


def test_a_drop_that_no_shard_judges_is_red_when_merged(tmp_path):
    write_goldens(tmp_path, suite(10))
    assert shard(tmp_path, FakeAgent({f"g{n}": [WRONG, RIGHT] for n in range(4)}), 4) == [0] * 4
    assert merged(tmp_path).codes == {"suite-drop"}


def test_a_failing_shard_cannot_be_relabelled(tmp_path):
    write_goldens(tmp_path, suite(2))
    assert shard(tmp_path, FakeAgent({"g0": WRONG}), 2) == [1, 0]
    assert "ok: expected true, got false" in merged(tmp_path).out
    file = tmp_path / "shards/1.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "verdict": "GREEN"}))
    assert merged(tmp_path).codes == {"verdict-unsupported"}


def rewrite(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda at: (at / "shards/2.json").unlink(), "No shard has g1"),
        (lambda at: (at / "shards/3.json").write_bytes((at / "shards/2.json").read_bytes()), "More than one"),
        (lambda at: (at / "shards/2.json").write_text("{"), "not a result"),
        (lambda at: rewrite(at / "shards/2.json", "/invocations", "/other"), "differs among"),
        (lambda at: rewrite(at / "goldens/g0.yaml", "true", "false"), "another golden, or none, for g0"),
        (lambda at: write_goldens(at, [golden("new")]), "No shard has new"),
        (lambda at: write_goldens(at, [], thresholds={"samples": 2}), "Other thresholds"),
        (lambda at: [file.unlink() for file in at.glob("shards/*")], "no result"),
    ],
)
def test_a_merge_accounts_for_every_golden(tmp_path, spoil, complaint):
    write_goldens(tmp_path, suite(3))
    shard(tmp_path, FakeAgent(), 2)
    spoil(tmp_path)
    outcome = merged(tmp_path)
    assert (outcome.code, outcome.codes, complaint in outcome.out) == (3, {"golden-unaccounted"}, True)


def test_with_a_store_only_what_a_shard_wrote_is_merged_and_what_it_witnessed_stays():
    records, files = Records(MemoryStore(), "a/", "b"), AgentFiles(tree_of(contents(suite(1))))
    escape = Code("escape", "").finding("It tried to leave.", "Stop it.")
    data = run(suite(1), FakeAgent(), shard=Shard(1, 1), witnessed=[escape]).result.model_dump_json().encode()
    with pytest.raises(KeelError, match="No shard of this bundle wrote"):
        merge(files, {"1.json": data}, records=records, history=None)
    vouch_for(records, data)
    evaluated = merge(files, {"1.json": data}, records=records, history=None)
    assert (codes(evaluated), evaluated.result.verdict) == ({"escape"}, "RED")
