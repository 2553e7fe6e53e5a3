"""What takes two keys and what takes one, through the command."""

import pytest

from tests.support.team import (
    CALLER,
    GONE,
    MANIFEST,
    NEW_GOLDEN,
    PROSE,
    READ_TOOL,
    RULES,
    SCHEMA,
    TRAP,
    WRITE_CODE,
    WRITE_TOOL,
    found,
)

BARS = "thresholds.yaml"
FIELDS = "expected.answer_fields"
LINT = "on: push\njobs:\n  lint:\n    runs-on: ubuntu-latest\n    steps: [{run: ruff check}]\n"


def sets(path, where, value):
    return lambda team: team.set(path, where, value)


def replaces(path, old, new):
    return lambda team: team.replace(path, old, new)


def both(*edits):
    return lambda team: [edit(team) for edit in edits]


def writes_copy(path, source, old, new):
    return lambda team: team.write(path, team.read(source).replace(old, new))


TWO_KEYS = {
    "data-owner": {
        "golden deleted": lambda team: team.remove(TRAP),
        "golden retired": sets(TRAP, "retired", "2027-02"),
        "golden retired by true": sets(TRAP, "retired", True),
        "golden re-numbered": sets(TRAP, "id", "g-200"),
        "ids swapped": both(sets(TRAP, "id", "g-001"), sets("goldens/g-001.yaml", "id", "g-002")),
        "kind": sets(TRAP, "kind", "ordinary"),
        "question": sets(TRAP, "question", "Is it on?"),
        "expected value": sets(TRAP, f"{FIELDS}.available", True),
        "renamed and weakened": both(
            sets(TRAP, f"{FIELDS}.available", GONE), lambda team: team.move(TRAP, "goldens/sub/x.yml")
        ),
        "citation stripped": sets(TRAP, "expected.clause_id", GONE),
        "behaviour stripped": sets(TRAP, "behaviour", GONE),
        "another status": sets(TRAP, "behaviour.status", "HUMAN_GO_REQUIRED"),
        "masked for blocked": sets("goldens/g-012.yaml", "expected", "BLOCKED"),
        "turn dropped": sets(PROSE, "turns.0", GONE),
        "contains dropped": sets(PROSE, "expected.text.contains", []),
        "any_of widened": sets(PROSE, "expected.text.any_of", ["cinemas", "theatres", "a"]),
        "any_of dropped": sets(PROSE, "expected.text.any_of", GONE),
        "not_contains dropped": sets(PROSE, "expected.text.not_contains", GONE),
        "matches changed": sets(PROSE, "expected.text.matches", "."),
    },
    "threshold-owner": {
        "bar lowered to 0": sets(BARS, "min_pass_rate", 0),
        "bar raised": sets(BARS, "max_p95_latency_ms", 30001),
        "bar removed": sets(BARS, "max_tokens_per_answer", GONE),
        "bars deleted": lambda team: team.remove(BARS),
        "bars renamed and lowered": both(
            sets(BARS, "min_pass_rate", 0.5), lambda team: team.move(BARS, "thresholds.yml")
        ),
        "budget raised": sets(MANIFEST, "max_tokens_per_session", 50001),
    },
    "rule-owner": {
        "rule removed": sets(RULES, "rules.2", GONE),
        "word removed": sets(RULES, "rules.2.words.2", GONE),
        "pattern changed": sets(RULES, "rules.1.patterns", "EUR 1"),
        "place removed": sets(RULES, "rules.1.applies_to", "answer"),
        "block to mask": sets(RULES, "rules.0.action", "mask"),
        "guardrail": sets(MANIFEST, "guardrail.version", 2),
    },
    "tool-owner": {
        "write tool added": writes_copy("tools/drop.json", WRITE_TOOL, "hold_title", "drop_title"),
        "write code changed": replaces(WRITE_CODE, "'held': title", "'held': '*'"),
        "code before its contract": lambda team: team.write("tools/later.py", "print(1)\n"),
        "write to read": sets(WRITE_TOOL, "effect", "read"),
        "another seat permits": sets(WRITE_TOOL, "write.seat", "engineering"),
        "postcondition": sets(WRITE_TOOL, "write.postcondition", {"held": None}),
        "read to write": sets(READ_TOOL, "effect", "write"),
        "contract removed": lambda team: team.remove(WRITE_TOOL),
        "required dropped": sets(READ_TOOL, "input_schema.required", ["title"]),
        "property let in": sets(READ_TOOL, "input_schema.properties.sql", {"type": "string"}),
        "uniqueItems added": sets(READ_TOOL, "output_schema.properties.row.uniqueItems", True),
        "type widened": sets(SCHEMA, "properties.available.type", ["boolean", "null"]),
        "unknown keyword": sets(SCHEMA, "x-anything", 1),
        "schema deleted": lambda team: team.remove(SCHEMA),
    },
    "security": {
        "endpoint": sets(MANIFEST, "endpoint_allowlist", ["s3", "dynamodb"]),
        "table": sets(MANIFEST, "access.read.dynamodb", "titles"),
        "prefix widened": sets(MANIFEST, "access.read.s3", "rights"),
        "read made write": sets(MANIFEST, "access", {"write": {"s3": "rights/windows"}}),
        "secret": sets(MANIFEST, "secrets.API_KEY", "payroll/api"),
        "tier lowered": sets(MANIFEST, "environments", ["development", "staging"]),
        "seat changed": sets(MANIFEST, "seats.tool-owner", "eli"),
        "holder added": sets(MANIFEST, "seats.product", ["ivo", "lena"]),
        "key added": lambda team: team.append("seats.keys", f"ivo {team.keys.public('eve').read_text()}"),
        "caller moved to a branch": replaces(CALLER, "@v1", "@main"),
        "caller moved back": replaces(CALLER, "@v1", "@v0"),
        "caller of a fork": replaces(
            CALLER, "platform/keel/.github/workflows/agent.yml@v1", "eve/k/x.yml@v2"
        ),
        "caller made conditional": sets(CALLER, "jobs.keel.if", False),
        "caller deleted": lambda team: team.remove(CALLER),
        "caller switched off by name": lambda team: team.move(CALLER, f"{CALLER}.off"),
        "look-alike job": lambda team: team.write(
            ".github/workflows/x.yml", LINT.replace("lint", "eval-gate")
        ),
    },
}

ONE_KEY = {
    "data-owner": {
        "new golden": lambda team: team.write("goldens/new.yaml", NEW_GOLDEN),
        "expectation added": sets("goldens/g-010.yaml", "expected.table_row", "r-016"),
        "limit lowered to 0": sets(TRAP, "behaviour.max_tool_calls", 0),
        "comment": lambda team: team.append(TRAP, "# Why.\n"),
        "reformatted": sets(TRAP, "seat", "data-owner"),
        "file renamed": lambda team: team.move(TRAP, "goldens/traps/h\u00e5ndbok.yml"),
        "mode": lambda team: (team.root / TRAP).chmod(0o755),
        "question as one turn": replaces(TRAP, "question:", "turns:"),
        "prose tightened": both(
            sets(PROSE, "expected.text.contains", ["HoldBack", "May"]),
            sets(PROSE, "expected.text.any_of", "cinemas"),
        ),
        "data": lambda team: team.append("data/clauses.json", "\n"),
    },
    "threshold-owner": {
        "bar raised": sets(BARS, "min_pass_rate", 1),
        "bar lowered to 0": sets(BARS, "max_tokens_per_answer", 0),
        "bars renamed": lambda team: team.move(BARS, "thresholds.yml"),
        "budget cut": sets(MANIFEST, "max_tokens_per_session", 100),
        "model": sets(MANIFEST, "model.region", "us-west-2"),
    },
    "rule-owner": {
        "new rule": lambda team: team.write(
            "rules/more.yml", "rules: {id: tide, action: mask, words: Low Tide}"
        ),
        "word added": sets(RULES, "rules.0.words", ["project  nightjar", "Project Wren"]),
        "mask to block": sets(RULES, "rules.1.action", "block"),
        "file renamed": lambda team: team.move(RULES, "rules/desk/all.yaml"),
    },
    "tool-owner": {
        "read tool added": writes_copy("tools/find.json", READ_TOOL, "find_window", "find_title"),
        "write contract renamed": lambda team: team.move(WRITE_TOOL, "tools/hold.json"),
        "comment in code": replaces(WRITE_CODE, "return {'held': title}", 'return {"held": title}  # Why.'),
        "description": sets(SCHEMA, "properties.available.description", "Whether it may go out."),
        "limit added": sets(READ_TOOL, "input_schema.properties.title.maxLength", 200),
        "property required": sets(WRITE_TOOL, "output_schema.required", ["version", "held"]),
    },
    "security": {
        "reach narrowed": both(
            sets(MANIFEST, "access.read.s3", "rights/windows/2027"),
            sets(MANIFEST, "endpoint_allowlist", GONE),
            sets(MANIFEST, "secrets", GONE),
        ),
        "environment added": sets(MANIFEST, "environments", ["development", "staging", "production"]),
        "comment on a key": lambda team: team.append("seats.keys", "# Rotated yearly.\n"),
        "newer major version": replaces(CALLER, "@v1", "@v2"),
        "caller renamed": lambda team: team.move(CALLER, ".github/workflows/agent.yaml"),
        "another workflow": lambda team: team.write(".github/workflows/lint.yml", LINT),
        "attributes in a folder": lambda team: team.write("goldens/.gitattributes", "* text\n"),
    },
    "product": {
        "readme": lambda team: team.append("README.md", "More.\n"),
        "description": sets(MANIFEST, "description", "Another."),
    },
    "engineering": {
        "prompt": lambda team: team.append("prompt.txt", "Be brief.\n"),
        "version": sets(MANIFEST, "version", "0.2.0"),
        "a file named like a field": lambda team: team.write("manifest.yaml#seats", "x"),
    },
}


def cases(table):
    return [
        pytest.param(seat, edit, id=f"{seat}: {name}")
        for seat, edits in table.items()
        for name, edit in edits.items()
    ]


@pytest.mark.parametrize(("seat", "edit"), cases(TWO_KEYS))
def test_the_owner_alone_cannot_loosen(team, seat, edit):
    edit(team)
    team.rule_as(seat)
    checked = team.check()
    assert "loosening" in checked.codes
    assert "ruling-missing" not in checked.codes
    assert {each["seat"] for each in checked.json["loosenings"]} == {seat}
    assert seat not in checked.json["awaited"] and "engineering" not in checked.json["awaited"]


@pytest.mark.parametrize(("seat", "edit"), cases(ONE_KEY))
def test_the_owner_alone_can_tighten(team, seat, edit):
    edit(team)
    assert len(team.rule_as(seat)) == 1
    assert team.check().ok().json["loosenings"] == []


def test_a_loosening_reads_as_before_and_after_and_a_second_seat_settles_it(team):
    team.replace(TRAP, "available: false", "available: true")
    team.rule_as("data-owner")
    assert (
        "goldens/g-002.yaml:9  expected.answer_fields.available changed from false to true.\n"
        "  That loosens a golden, so it needs two seats. Signed: data-owner (mara). [loosening]\n"
        "  Ask one of product (ivo), rule-owner (ruth), tool-owner (theo), threshold-owner (sam)"
        " or security (lena) to run:\n"
        '    keel rule -m "why this is right"\n'
    ) in team.keel("check").out
    assert team.check().json["eval_can_run"]
    assert team.rule_as("engineering") == []
    assert "expected.answer_fields.available" in team.rule("sam").ok().out
    assert {each["login"] for each in team.check().ok().json["rulings"]} == {"mara", "sam"}


def test_two_other_seats_do_not_make_up_for_the_owner(team):
    team.remove(TRAP)
    team.rule_as("product", "security")
    assert "Ask data-owner (mara) to run" in found(team.check(), "loosening")["fix"]


def test_a_golden_moved_out_of_its_folder_is_deleted(team):
    team.move(TRAP, "attic/g-002.yaml")
    team.rule_as("data-owner", "engineering")
    assert team.check().codes == {"loosening"}


def test_the_manifests_comments_layout_and_defaults_need_no_ruling(team):
    team.set(MANIFEST, "rollout", "all-at-once")
    team.replace(MANIFEST, "data-owner: mara", "Data Owner: [@Mara]  # Since January.")
    team.move(MANIFEST, "manifest.yml")
    assert team.check().ok().json["rulings"] == []


def test_a_file_cannot_be_broken_first_and_mended_weaker(team):
    text = team.read(TRAP)
    team.write(TRAP, text + "[")
    assert team.rule("mara", "--json").codes == team.check().codes - {"ruling-missing"} == {"file-syntax"}
    team.land_as_it_is()
    team.write(TRAP, text.replace("available: false", "available: true"))
    team.rule_as("data-owner")
    assert team.check().codes == {"loosening"}


def test_a_weak_twin_cannot_outlive_its_golden(team):
    team.write("goldens/twin.yaml", team.read(TRAP).replace("available: false, ", ""))
    assert "duplicate-id" in team.check().codes
    team.land_as_it_is()
    team.remove(TRAP)
    team.append("goldens/twin.yaml", "# Touched.\n")
    team.rule_as("data-owner")
    assert team.check().codes == {"loosening"}


def test_citations_cannot_be_turned_into_prose_by_adding_text(team):
    team.write("goldens/c.yaml", "id: c\nkind: ordinary\nquestion: Which?\nexpected: {table_row: r-016}\n")
    team.land("data-owner")
    team.set("goldens/c.yaml", "expected.text.contains", "r")
    assert "loosening" in team.check().codes


def test_a_retired_golden_goes_with_one_key(team):
    team.set(TRAP, "retired", "2027-02")
    team.land("data-owner", "product")
    team.remove(TRAP)
    team.rule_as("data-owner")
    team.check().ok()


def test_a_first_answer_schema_loosens_only_if_it_loosens_grading(team):
    schema = team.read(SCHEMA)
    team.remove(SCHEMA)
    team.land_as_it_is()
    team.write(SCHEMA, schema)
    assert "uniqueItems" in found(team.check(), "loosening")["message"]
    team.set(SCHEMA, "properties.constraints.uniqueItems", GONE)
    assert team.check().codes == {"ruling-missing"}
