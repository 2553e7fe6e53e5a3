"""An eval as JUnit XML: a case for each golden, and one for the gate's verdict."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from keel_actions.core.findings import Verdict
from keel_actions.core.report import Report
from keel_actions.core.text import printable
from keel_actions.evals.result import EvalResult
from keel_actions.evals.row import Outcome, Row

_COUNTED_AS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _legal(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def _problem(case: Element, tag: str, lines: list[str]) -> None:
    SubElement(case, tag, message=_legal(lines[0])).text = _legal("\n".join(lines))


def _case(suite: Element, row: Row, outcome: Outcome, causes: list[str]) -> None:
    seconds = f"{sum(row.latencies_ms) / 1000:.3f}"
    case = SubElement(suite, "testcase", classname=f"goldens.{row.kind}", name=_legal(row.id), time=seconds)
    lines = [str(each) for each in row.differences] or ["missed in another run of this bundle"]
    if outcome is Outcome.UNMEASURED:
        _problem(case, "error", [row.error] if row.error else causes)
    elif outcome is Outcome.FAILED and row.gates:
        _problem(case, "failure", lines)
    elif outcome is Outcome.FAILED:
        _problem(case, "skipped", ["has never passed in a release", *lines])


def junit_xml(result: EvalResult | None, report: Report) -> bytes:
    """With no result, the report says why nothing was asked."""
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="keel eval")
    causes = [finding.message for finding in report.blocking]
    for outcome, rows in result.by_outcome.items() if result else ():
        for row in rows:
            _case(suite, row, outcome, causes[:1] or ["not settled"])
    # What no single golden shows, such as a missed bar, must not leave the file all green.
    if report.blocking and suite.find("*/failure") is None and suite.find("*/error") is None:
        gate = SubElement(suite, "testcase", classname="gate", name="verdict")
        tag = "failure" if report.verdict is Verdict.RED else "error"
        _problem(gate, tag, causes)
    counts = {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _COUNTED_AS.items()}
    for element in (suites, suite):
        element.attrib |= {"tests": str(len(suite)), **counts}
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))
