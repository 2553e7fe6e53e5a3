"""What `keel check` says of a write tool whose contract, code and manifest do not fit."""

import pytest

from keel_actions.agent.files import AgentFiles
from keel_actions.check.write_tools import write_tool_findings
from keel_actions.core.parsing import MAX_BYTES
from keel_actions.git.repository import Repository
from tests.support.team import GONE, Team, found

CONTRACT, CODE, READ_TOOL = "tools/set_replicas.json", "tools/set_replicas.py", "tools/get_service.json"
READ = "def read(service): ...\n"
WRITE = "def write(state, service, replicas): ...\n"
TERMS = {"seat": "security", "target": "service", "postcondition": {"replicas": 1}}


@pytest.fixture
def team(unshipped, tmp_path):
    return Team(unshipped.root, unshipped.keys).copied_to(tmp_path / "desk")


def findings_of(team):
    files = AgentFiles(Repository.holding(team.root).working_tree())
    return [each for each in write_tool_findings(files) if "tinker" not in each.path]


@pytest.mark.parametrize(
    ("path", "where", "value", "words"),
    [
        (CONTRACT, "write", GONE, "has no write section"),
        (CONTRACT, "write.target", "servce", '"servce" is not a required argument'),
        (CONTRACT, "write.target", "replicas", '"replicas" is not text'),
        (CONTRACT, "output_schema.required", ["replicas"], "does not require a version"),
        (CONTRACT, "write.postcondition", {"replica": 6}, 'no field "replica"'),
        (CONTRACT, "write.postcondition.replicas", "${count}", "is not one required argument"),
        (CONTRACT, "write.postcondition.replicas", ["about ${replicas}"], "is not one required argument"),
        (READ_TOOL, "write", TERMS, "A read tool has a write section"),
        (READ_TOOL, "name", "propose_set_replicas", "which is taken"),
        ("manifest.yaml", "access.write", GONE, "could not both read and change"),
        ("manifest.yaml", "access.read", GONE, "could not both read and change"),
    ],
)
def test_a_contract_that_does_not_fit(team, path, where, value, words):
    team.set(path, where, value)
    (finding,) = (each for each in findings_of(team) if each.path.endswith(".json"))
    assert words in finding.message
    assert (finding.code, finding.seat) == ("write-tool-invalid", "tool-owner")
    assert finding.line and finding.fix


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        (f"{READ}def write(", 2, "not Python"),
        (b"\xff\xfe\0", None, "not Python"),
        (f"{READ}{WRITE}import agent\n", 3, "cannot import agent"),
        (f"{READ}{WRITE}def other():\n    from . import helper\n", 4, "cannot import ."),
        (f"import requests.auth\n{READ}{WRITE}", 1, "cannot import requests.auth"),
        (WRITE, None, "no plain function read"),
        (f"{READ}async {WRITE}", None, "no plain function write"),
        (f"def read(): ...\n{WRITE}", 1, "the target alone"),
        (f"def read(service, region): ...\n{WRITE}", 1, "the target alone"),
        (f"{READ}def write(service, replicas): ...\n", 2, "cannot take that"),
        (f"{READ}def write(state, service): ...\n", 2, "cannot take that"),
        (f"{READ}def write(state, service, replicas, *, force): ...\n", 2, "cannot take that"),
        (f"{READ}def write(state, service, replicas, /): ...\n", 2, "cannot take that"),
    ],
)
def test_code_that_does_not_fit(team, code, line, words):
    team.write(CODE, code)
    (finding,) = findings_of(team)
    assert words in finding.message
    assert (finding.path, finding.line) == (CODE, line)


@pytest.mark.parametrize(
    "code",
    [
        f"import boto3, urllib3, json\nfrom botocore.config import Config\n{READ}{WRITE}",
        f"{READ}def write(state, **arguments): ...\n",
        f"{READ}def write(service, /, **arguments): ...\n",
        f"{READ}def write(state, *, replicas, service, force=False): ...\n",
        f"\ufeff{READ}{WRITE}".replace("\n", "\r\n"),
    ],
)
def test_code_that_fits(team, code):
    team.write(CODE, code)
    assert findings_of(team) == []


def test_code_that_is_too_large_is_not_parsed(team):
    team.write(CODE, b"(" * (MAX_BYTES + 1))
    (finding,) = findings_of(team)
    assert finding.path == CODE
    assert "Python" not in finding.message


def test_missing_code_blocks_the_check(team):
    team.git("checkout", "-b", "change")
    team.remove(CODE)
    outcome = team.check()
    assert "write-tool-invalid" in outcome.codes
    assert found(outcome, "write-tool-invalid")["message"] == f"There is no {CODE}."
