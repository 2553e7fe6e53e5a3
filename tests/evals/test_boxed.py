"""keel eval and keel golden add on a real bundle."""


def test_a_drafted_golden_and_a_planted_regression_come_through_shards_and_a_store(example):
    question = 'Can "Salt Harbour" go on PVOD in Norway on 2027-06-20?'
    drafted = example.keel("golden", "add", question, "--json").ok().json
    assert "table_row: r-016" in example.read(drafted["path"])
    example.replace("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')
    example.commit()
    outside = example.root.parent
    stored = ["--head", "HEAD", "--store", outside / "store", "--json"]
    for number in (1, 2):
        example.keel("eval", "--shard", f"{number}/2", "--out", outside / f"shards/{number}.json", *stored)
    assert not list(outside.glob("store/**/envelopes"))
    outcomes = example.keel("eval", "--merge", outside / "shards", *stored).json["outcomes"]
    assert {name for name, outcome in outcomes.items() if outcome != "passed"} == {"g-002"}
    assert outcomes[drafted["id"]] == "passed"
    assert len(list(outside.glob("store/**/envelopes/*/*.json"))) == 1


def test_the_script_giving_up_is_neither_drafted_nor_a_pass(example):
    refused = example.keel("golden", "add", "What is new?", "--json")
    assert refused.codes == {"golden-not-drafted"}
    assert "offline-model.yaml" in refused.out
    example.write(
        "goldens/new.yaml",
        "id: new\nkind: trap\nquestion: What is new?\nexpected: {text: {not_contains: x1}}\n",
    )
    assert example.keel("eval", "--json").json["outcomes"]["new"] == "failed"
