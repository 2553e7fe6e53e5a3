import io

from keel_actions.core.findings import Code
from keel_actions.core.report import Report, Table
from keel_actions.github.runner import publish
from keel_actions.github.summary import MAX_STEP_SUMMARY
from tests.rig.github import read_outputs
from tests.support.cli import keel

FAULT = Code("fault", "")


def logged(report):
    log = io.StringIO()
    publish(report, None, {"GITHUB_ACTIONS": "true"}, log)
    return log.getvalue().splitlines()


def test_an_annotation_is_one_command_whatever_its_text():
    finding = FAULT.finding("a%0A\n::add-mask::x\r##[error]y", "Mend", path="a,line=1::b\n.yaml", line=9)
    assert logged(Report("check", [finding])) == [
        "::error title=fault,file=a%2Cline=1%3A%3Ab%0A.yaml,line=9"
        "::a%250A%0A:\\:add-mask::x\\r##\\[error]y%0AMend"
    ]


def test_the_last_annotation_that_github_shows_counts_the_rest():
    lines = logged(Report("check", [FAULT.finding(f"Fault {n}", "Mend") for n in range(25)]))
    assert len(lines) == 10
    assert "16 more findings" in lines[-1]


def test_a_value_cannot_set_another_output(tmp_path):
    data = {"agent": "a\nEOF\nverdict=GREEN", "ready": False, "count": 0, "rows": [1], "verdict": "GREEN"}
    report = Report("check", [FAULT.finding("Fault", "Mend")], data=data)
    publish(report, None, {"GITHUB_OUTPUT": str(tmp_path / "out")}, io.StringIO())
    expected = {"agent": data["agent"], "ready": "false", "count": "0", "verdict": "RED"}
    assert read_outputs(tmp_path / "out") == expected


def test_the_limit_counts_what_the_step_has_already_written(tmp_path):
    summary = tmp_path / "summary"
    summary.write_text("x" * 900_000)
    report = Report("eval", tables=[Table("Rows", ["got"], [["y" * 500]] * 1000)])
    publish(report, None, {"GITHUB_STEP_SUMMARY": str(summary)}, io.StringIO())
    assert 1_000_000 < summary.stat().st_size <= MAX_STEP_SUMMARY


def test_a_summary_file_outside_actions_brings_no_workflow_command(tmp_path):
    outcome = keel("check", "--summary", tmp_path / "new" / "summary.md", cwd=tmp_path)
    assert "not in a git repository" in (tmp_path / "new" / "summary.md").read_text()
    assert "::error" not in outcome.out + outcome.err
