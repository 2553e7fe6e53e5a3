"""The rest of the check, and files as people save them."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from keel_actions.check import citations, paths
from keel_actions.core.tree import tree_of
from tests.support.team import CALLER, GONE, MANIFEST, NEW_GOLDEN, READ_TOOL, RULES, SCHEMA, TRAP, Team, found

HASH = f"--hash=sha256:{'a' * 64}"
MODEL = "anthropic.claude-haiku-4-5-20251001-v1:0"


def test_every_finding_comes_in_one_run_with_its_file_and_line(team):
    team.replace(MANIFEST, "region: us-east-1", "region: eu-west-9")
    team.replace(MANIFEST, 'version: "1"', "version: 9")
    team.replace(MANIFEST, "production]", "prod]")
    team.replace(MANIFEST, "description:", "platform_version: 99\n#")
    team.append(MANIFEST, "sets: 1\n")
    team.replace(TRAP, "r-016", "r-01")
    team.replace(TRAP, "[holdback]", "[weather]")
    team.replace(READ_TOOL, '"type": "object"', '"type": "thing"')
    team.replace("goldens/g-001.yaml", "max_tool_calls: 1", "rule_fired: nothing")
    team.append(RULES, "  - {id: idle, action: block, words: [zebra]}\n")
    team.append(RULES, "  - {id: instruction-override, action: mask, words: [ignore]}\n")
    team.write("requirements.txt", f"six==1.17.0 \\\n  {HASH}\ntabulate\n")
    team.write("agent.py", "raise SystemExit(open('ran', 'w'))\n")
    checked = team.check()
    places = {(each["code"], each["path"], each["line"]) for each in checked.findings}
    assert places >= {
        ("platform-too-old", MANIFEST, 3),
        ("model-unapproved", MANIFEST, 9),
        ("guardrail-unapproved", MANIFEST, 13),
        ("environment-unknown", MANIFEST, 17),
        ("file-invalid", MANIFEST, team.read(MANIFEST).count("\n")),
        ("citation-unknown", TRAP, 7),
        ("expected-misfit", TRAP, 9),
        ("file-invalid", READ_TOOL, 6),
        ("rule-unknown", "goldens/g-001.yaml", 9),
        ("rule-unplanted", RULES, team.read(RULES).count("\n") - 1),
        ("duplicate-id", RULES, team.read(RULES).count("\n")),
        ("requirement-unlocked", "requirements.txt", 3),
    }
    assert not checked.json["eval_can_run"] and not (team.root / "ran").exists()


@pytest.mark.parametrize(("days", "codes"), [(200, set()), (30, {"model-ending"}), (-1, {"model-ended"})])
def test_a_models_end_of_life(team, days, codes):
    end = str(datetime.now(UTC).date() + timedelta(days))
    model = {"id": MODEL, "regions": "us-east-1", "profiles": f"us.{MODEL}", "end_of_life": end}
    assert team.check(*team.platform(models=[model])).codes == codes


def test_a_guardrail_past_its_last_day(team):
    pins = [{"id": "keelbaseline", "version": 1, "until": "2020-01-01"}, {"id": "keelbaseline", "version": 2}]
    assert "version 2" in found(team.check(*team.platform(guardrails=pins)), "guardrail-unapproved")["fix"]


def test_a_retired_trap_does_not_count(team):
    for path in (team.root / "goldens").glob("*.yaml"):
        if "kind: trap" in path.read_text():
            team.set(f"goldens/{path.name}", "retired", "2027-02")
    assert found(team.check(), "goldens-missing")["message"] == "There is no golden of kind trap."


@pytest.mark.parametrize(
    ("expected", "fits"),
    [
        ("{answer_fields: {availabel: true}}", False),
        ("{answer_fields: {available: yes}}", False),
        ("{table_rwo: r-016}", False),
        ("{table_row: null, number: 16}", True),
        ("{anything: r-016, text: {contains: row}}", True),
    ],
)
def test_expected_fields_must_fit_the_answer_schema(team, expected, fits):
    team.set(SCHEMA, "properties.number", {"type": "integer"})
    team.set(SCHEMA, "allOf", [{"required": ["exclusive"]}])
    team.write("goldens/n.yaml", f"id: n\nkind: ordinary\nquestion: Which?\nexpected: {expected}\n")
    assert ("expected-misfit" not in team.check().codes) == fits


def test_citations_are_found_whole_however_the_data_is_written(monkeypatch):
    monkeypatch.setattr(citations, "_PIECE", 5)
    data = {
        "data/a.csv": "id\nr-016\nClause 4.2 (b)\n".encode("utf-16"),
        "data/b.json": json.dumps(["See\nHS-2", "Troms\u00f8-1"]).encode(),
        "data/KB-7.md": b"",
        "README.md": b"elsewhere",
    }
    held = ["r-016", "Clause 4.2 (b)", "HS-2", "Troms\u00f8-1", "KB-7"]
    lacking = {"r-01", "016-r", "S-2", "lause", "elsewhere"}
    assert citations.missing_citations(tree_of(data), [*held, *lacking]) == lacking


@pytest.mark.parametrize(
    "line",
    [
        "six==1.17.0",
        f"six>=1 {HASH}",
        f"six==1.* {HASH}",
        f"six @ https://example.com/six.whl {HASH}",
        "--index-url https://example.com",
        "-e .",
        "-r other.txt",
        f"six==1.17.0 --config-settings a=b {HASH}",
        f"six==1.17.0 ; os_name == 'a --no-binary :all:' {HASH}",
    ],
)
def test_requirements_are_pins_with_hashes_and_nothing_else(team, line):
    team.write("requirements.txt", f"a==1 ; os_name != 'nt' {HASH}  # Fine.\n{line}\n")
    assert found(team.check(), "requirement-unlocked")["line"] == 2


def test_templates_are_held_to_the_baselines(team):
    team.write("infra/stack.yaml", "Resources: [")
    assert any(each["path"] == "infra/stack.yaml" for each in team.check().findings if each["seat"] is None)


def test_symlinks_submodules_and_doubtful_names_are_refused(team):
    (team.root / "link.txt").symlink_to("prompt.txt")
    names = ["PROMPT.txt", "Goldens/x.yaml", "Infra/x.yaml", "a\\b", "e\u0301.txt", "\u00e9.txt"]
    for name in [*names, os.fsdecode(b"\xff.txt")]:
        team.write(name, "x")
    team.git("add", "--all")
    team.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    team.git("commit", "-qm", "Odd")
    findings = team.check("--head", "HEAD").findings
    refused = {each["path"].lower() for each in findings if each["code"] == "path-refused"}
    assert refused == {
        "link.txt",
        "vendor",
        "prompt.txt",
        "goldens",
        "infra",
        "a\\b",
        "\u00e9.txt",
        "\\udcff.txt",
    }


def test_nobody_signs_for_a_symlink_or_a_file_past_the_limit(team, monkeypatch):
    monkeypatch.setattr(paths, "MAX_FILE_BYTES", 100_000)
    (team.root / "link.txt").symlink_to("prompt.txt")
    team.write("model.bin", "x" * 100_001)
    assert team.rule("eli", "--json").codes == {"path-refused", "file-limit"}


def test_files_as_people_save_them_mean_the_same(team):
    for path in (TRAP, RULES, MANIFEST, "thresholds.yaml"):
        team.write(path, "\ufeff---\r\n" + team.read(path).replace("\n", "\r\n"))
    for path in (SCHEMA, READ_TOOL, "seats.keys", "requirements.txt"):
        team.write(path, "\ufeff" + team.read(path).replace("\n", "\r\n"))
    team.replace(MANIFEST, 'version: "1"', "version: 1")
    team.replace(TRAP, "available: false, exclusive: true", "<<: &a {available: False}, exclusive: true")
    checked = team.check()
    assert checked.codes == {"ruling-missing"} and checked.json["loosenings"] == []
    assert MANIFEST not in {finding["path"] for finding in checked.findings}


@pytest.mark.parametrize("typed", ["NO", "on", "2027-04-20", "12:30", "007", "1.10"])
def test_text_stays_as_it_was_typed(team, typed):
    team.write("goldens/n.yaml", NEW_GOLDEN.replace("available: true", f"table_row: {typed}"))
    team.land_as_it_is()
    team.replace("goldens/n.yaml", f": {typed}", f': "{typed}"')
    assert team.check().codes == {"ruling-missing"}


def test_a_windows_checkout_with_autocrlf(team, tmp_path):
    clone = Team(tmp_path / "windows", team.keys)
    team.git("clone", "-q", "-b", "main", "-c", "core.autocrlf=true", team.root, clone.root)
    assert b"\r\n" in (clone.root / TRAP).read_bytes()
    clone.write("goldens/new.yaml", NEW_GOLDEN.replace("\n", "\r\n"))
    clone.keel("seat", "eve", "--key", team.keys.public("eve"), "--seat", "product").ok()
    clone.rule_as("data-owner", "security")
    clone.commit()
    team.git("fetch", "-q", clone.root, "main")
    assert len(team.check("--head", "FETCH_HEAD").ok().json["rulings"]) == 2


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("n.yaml", NEW_GOLDEN + "id: again\n", "file-syntax"),
        ("n.yaml", "#" * (2 << 20), "file-limit"),
        ("n.yaml", "[" * 500, "file-limit"),
        (
            "n.yaml",
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "file-limit",
        ),
        ("n.yaml.txt", NEW_GOLDEN, "file-unread"),
    ],
    ids=["duplicate key", "size", "depth", "aliases", "unread"],
)
def test_a_golden_that_cannot_be_read_is_refused_with_the_cause(team, name, text, code):
    team.write(f"goldens/{name}", text)
    assert found(team.check(), code)["path"] == f"goldens/{name}"


def test_a_broken_manifest_is_one_finding(team):
    team.append(MANIFEST, "[")
    assert team.check().codes == {"file-syntax"}
    team.remove(MANIFEST)
    assert team.check().codes == {"file-missing"}


def test_a_manifest_that_lacks_a_field_says_only_that(team):
    team.set(MANIFEST, "model", GONE)
    assert team.check().codes == {"file-invalid"}


def test_ten_thousand_changed_files(team):
    for number in range(10_000):
        team.write(f"docs/{number // 500}/\u00e5 {number}.md", "The same.\n")
    assert "10000 items changed" in found(team.check(), "ruling-missing")["message"]
    team.rule_as("product")
    team.check().ok()


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        (CALLER, "\njobs:", "\njobs", "file-syntax"),
        ("offline-model.yaml", "row == null", "row = null", "file-invalid"),
        ("goldens/g-001.yaml", "max_tool_calls: 1", "tools_not_called: [find_windows]", "tool-unknown"),
        (TRAP, "retired: null", "retired: false", "file-invalid"),
        (TRAP, "retired: null", "retired: No", "file-invalid"),
    ],
)
def test_a_slip_that_no_signature_should_let_through(team, path, old, new, code):
    team.replace(path, old, new)
    finding = found(team.check(), code)
    assert (finding["path"], finding["effect"], bool(finding["line"])) == (path, "block", True)


def test_a_workflow_that_does_not_call_keel_is_the_teams_own_business(team):
    team.write(".github/workflows/lint.yml", "on: !odd push\n")
    assert "file-syntax" not in team.check().codes


@pytest.mark.parametrize("expected", ["11 days", "{contains: 11 days}", "{not_contains: [fee]}"])
def test_an_answer_written_straight_under_expected_is_shown_its_place(team, expected):
    team.write("goldens/new.yaml", f"id: new\nkind: ordinary\nquestion: How long?\nexpected: {expected}\n")
    assert "text: {" in found(team.check(), "file-invalid")["message"]


def test_bars_in_quotes_or_per_cent_are_the_same_bars(team):
    team.write("thresholds.yaml", "min_pass_rate: 0.95\nsamples: 2\nmax_p95_latency_ms: 900\n")
    team.land("threshold-owner", "security")
    for rate in ('"0.95"', "95%"):
        team.write("thresholds.yaml", f"min_pass_rate: {rate}\nsamples: '2'\nmax_p95_latency_ms: \"900\"\n")
        assert team.check().codes == {"ruling-missing"}


def test_the_verdict_line_names_everyone_who_is_awaited(team):
    team.append("README.md", "More.\n")
    team.append("prompt.txt", "More.\n")
    team.remove(TRAP)
    assert team.check().json["headline"].endswith("awaits product (ivo) and engineering (eli)")
