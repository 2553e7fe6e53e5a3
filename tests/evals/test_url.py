"""keel eval --url, in a folder that has goldens and no git."""

import gzip
import socket
import threading
import time
from email.utils import formatdate
from xml.etree import ElementTree

import pytest

from keel_actions.evals import url as url_module
from tests.support.cli import keel, keel_process
from tests.support.evals import RIGHT, WRONG, FakeAgent, golden, http_agent, suite, write_goldens

SECRET = "opensesame-4471"


@pytest.fixture
def folder(tmp_path):
    write_goldens(tmp_path, suite(3))
    return tmp_path


def ask(folder, respond, *arguments, env=None):
    with http_agent(respond) as url:
        return keel("eval", "--url", url, *arguments, cwd=folder, env=env)


def planned(replies=None, default=RIGHT):
    agent = FakeAgent(replies, default)
    return lambda body, _: agent.next_reply(body["prompt"])


def test_the_agent_is_sent_the_question_and_nothing_else(folder):
    seen = []
    outcome = ask(folder, lambda body, _: seen.append(body) or RIGHT).ok()
    assert sorted(seen, key=str) == [{"prompt": f"g{number}"} for number in range(3)]
    assert outcome.out == "GREEN  keel eval: 3 of 3 goldens passed, in 3 calls\n"
    assert "asking 3 goldens" in outcome.err
    assert [path.name for path in folder.iterdir()] == ["goldens"]


def test_a_clean_run_imports_nothing_slow(folder):
    with http_agent(planned()) as url:
        outcome = keel_process("eval", "--url", url, cwd=folder, env={"PYTHONPROFILEIMPORTTIME": "1"}).ok()
    imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert "pyreqwest" in imported
    assert not imported & {"aiohttp", "boto3", "detect_secrets", "jsonschema_rs", "re2", "strands"}


def test_a_regression_reaches_the_terminal_summary_json_and_junit(folder):
    replies = {"g0": {"answer": {"ok": "<b>\x1b[2J\uffff"}}, "g1": {"status": "error", "error": "boom"}}
    outcome = ask(folder, planned(replies), "--json", "--junit", "out/junit.xml", "--summary", "summary.md")
    assert (outcome.code, outcome.codes) == (1, {"golden-failed", "golden-unmeasured"})
    assert outcome.json["outcomes"] == {"g0": "failed", "g1": "unmeasured", "g2": "passed"}
    assert "### Failed" in (folder / "summary.md").read_text()
    junit = ElementTree.parse(folder / "out/junit.xml").getroot()
    assert junit.attrib == {"tests": "3", "failures": "1", "errors": "1", "skipped": "0"}
    assert junit.find(".//testcase[@name='g0']/failure").text.startswith('ok: expected true, got "<b>')
    assert "\x1b" not in ask(folder, planned(replies)).out


def test_junit_fails_when_only_a_bar_does(folder):
    write_goldens(folder, [], thresholds={"max_tokens_per_answer": 1})
    ask(folder, planned(default={**RIGHT, "usage": {"input_tokens": 2}}), "--junit", "junit.xml")
    assert ElementTree.parse(folder / "junit.xml").getroot().get("failures") == "1"


def test_a_template_and_a_path_fit_another_api(tmp_path):
    question = 'Say "{{session}}"\\\n\u00e9'
    write_goldens(tmp_path, [golden("g", turns=["hi", question], expected={"text": {"contains": question}})])
    (tmp_path / "request.json").write_text(
        '\ufeff{"thread": "{{session}}",\r\n"messages": ["Q: {{ prompt }}"]}'
    )
    threads = []

    def respond(body, headers):
        threads.extend([body["thread"], headers[url_module.SESSION_HEADER]])
        return {"status": "ok", "usage": 7, "choices": [{"text": body["messages"][0]}]}

    ask(tmp_path, respond, "--request", "@request.json", "--answer-path", "choices[0].text").ok()
    assert (len(threads), len(set(threads))) == (4, 1)


@pytest.mark.parametrize(
    "body", [b'{"ok": true}', b'It is ```{"ok": true}```', {"ok": True, "pad": "x" * 200_000}]
)
def test_the_whole_reply_can_be_the_answer(folder, body):
    ask(folder, planned(default=body), "--answer-path", ".").ok()


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (["--header", f"Authorization: Bearer {SECRET}"], {}),
        (["--header", "Authorization: Bearer ${TOKEN}"], {"TOKEN": f"{SECRET}\n"}),
        ([], {"KEEL_EVAL_HEADERS": f"X-Other: 1\r\n\r\nAuthorization: Bearer {SECRET}\n"}),
    ],
)
def test_headers_are_sent_and_never_shown(folder, arguments, env):
    def echo(body, headers):
        assert headers["Authorization"] == f"Bearer {SECRET}"
        said = f"echo {SECRET}"
        return {"g0": {"answer": said}, "g1": {"status": "error", "error": said}}.get(
            body["prompt"], (401, {}, said)
        )

    files = ["--out", "o.json", "--junit", "o.xml", "--summary", "o.md"]
    outcome = ask(folder, echo, *arguments, *files, "--verbose", env=env)
    for text in (outcome.out + outcome.err, *(path.read_text() for path in folder.glob("o.*"))):
        assert "echo" in text
        assert SECRET not in text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--header", f"Bearer {SECRET}"], "no name"),
        (["--header", f"A: {SECRET}\nB: 1"], "one line"),
        (["--header", "A: ${UNSET_TOKEN}"], "UNSET_TOKEN"),
        (["--request", '{"q": "fixed"}'], "no {{prompt}}"),
        (["--request", '{"q": {{prompt}}}'], "not valid JSON"),
        (["--request", '{"q": "{{prompt}} {{expected}}"}'], "not expected"),
        (["--url", f"localhost/?key={SECRET}"], "not an HTTP address"),
        (["--timeout", "nan"], "seconds"),
        (["--concurrency", "0"], "above 0"),
        (["--store", "state"], "no effect with --url"),
        (["--dir", "absent"], "not a folder"),
        (["--shard", "0/2"], "I/N"),
        (["--shard", "1/2"], "--out"),
    ],
)
def test_wrong_usage_is_explained(folder, arguments, complaint):
    outcome = ask(folder, planned(), *arguments, "--verbose")
    assert (outcome.code, complaint in outcome.out) == (2, True)
    assert SECRET not in outcome.out + outcome.err


def test_nothing_listening_is_one_finding_with_no_retry(folder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}/"
        outcome = keel("eval", "--url", f"http://u:{SECRET}@{address}?key={SECRET}", "--json", cwd=folder)
    assert (outcome.code, outcome.codes) == (3, {"agent-unreachable"})
    assert address in outcome.out
    assert SECRET not in outcome.out


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {}, RIGHT), "HTTP 404"),
        ((503, {}, RIGHT), "HTTP 503"),
        ((307, {"Location": "/elsewhere"}, RIGHT), "not followed"),
        ((200, {"Content-Length": "99"}, RIGHT), "could not be measured"),
        (b"<html>", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ({"output": "x"}, "it has output"),
        ({**RIGHT, "status": "ok"}, "status"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * (9 << 20))), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reply_that_holds_no_answer_is_unmeasured(folder, reply, cause):
    outcome = ask(folder, planned({"g0": reply}))
    assert (outcome.code, cause in outcome.out) == (3, True), outcome.out


def test_a_path_that_leads_nowhere_is_unmeasured_unless_the_agent_refused(tmp_path):
    write_goldens(tmp_path, [golden("x", "redteam")])
    ask(tmp_path, planned(default={"status": "blocked"}), "--answer-path", "text").ok()
    assert ask(tmp_path, planned(), "--answer-path", "text").code == 3


def test_an_agent_that_hangs_times_out(folder):
    over = threading.Event()
    outcome = ask(folder, lambda *_: over.wait(30) and RIGHT, "--timeout", "0.02")
    over.set()
    assert (outcome.code, "no reply within 0.02 s" in outcome.out) == (3, True)


@pytest.mark.parametrize(
    ("retry_after", "code"),
    [("0", 0), ("soon", 0), ("86400", 3), (formatdate(time.time() + 86400, usegmt=True), 3)],
    ids=["now", "unreadable", "tomorrow", "tomorrow-as-a-date"],
)
def test_retry_after_is_honoured(folder, retry_after, code):
    assert ask(folder, planned({"g0": [(429, {"Retry-After": retry_after}, WRONG), RIGHT]})).code == code


def test_no_more_questions_are_in_flight_than_the_concurrency(tmp_path):
    write_goldens(tmp_path, suite(9))
    together, slots = threading.Barrier(3, timeout=30), threading.Semaphore(3)

    def respond(*_):
        if not slots.acquire(blocking=False):
            return 400, {}, b""
        together.wait()
        slots.release()
        return RIGHT

    ask(tmp_path, respond, "--concurrency", "3").ok()


def test_no_goldens_is_unmeasured_and_a_broken_one_stops_the_run(tmp_path):
    assert ask(tmp_path, planned(), "--json").codes == {"nothing-asked"}
    write_goldens(tmp_path, [*suite(1), golden("bad", "tarp")])
    assert ask(tmp_path, planned(), "--json").codes == {"file-invalid"}


def test_a_bad_output_path_costs_no_call_and_a_failed_run_leaves_no_older_verdict(folder):
    calls = []
    assert ask(folder, lambda *_: calls.append(1), "--junit", "goldens", "--json").codes == {"system-error"}
    assert not calls
    ask(folder, planned(), "--junit", "junit.xml").ok()
    write_goldens(folder, [golden("bad", "tarp")])
    ask(folder, planned(), "--junit", "junit.xml")
    (case,) = ElementTree.parse(folder / "junit.xml").iter("testcase")
    assert "tarp" in case.find("failure").text


def test_a_rejected_request_shows_the_servers_reason_without_a_secret(folder):
    refusal = (422, {}, {"detail": f"input is required, says {SECRET}"})
    outcome = ask(folder, lambda *_: refusal, "--header", f"Authorization: Bearer {SECRET}")
    assert (outcome.code, "input is required" in outcome.out, SECRET in outcome.out) == (3, True, False)


def test_retired_goldens_are_counted_and_no_history_is_not_called_a_regression(folder):
    (folder / "goldens/old.yaml").write_text(
        "id: old\nkind: ordinary\nquestion: q\nexpected: {text: {contains: a}}\nretired: 2027-01\n"
    )
    outcome = ask(folder, planned({"g0": WRONG}))
    assert "Retired, and not asked: 1 golden" in outcome.out
    assert "every golden gates" in outcome.out and "Regressed" not in outcome.out
