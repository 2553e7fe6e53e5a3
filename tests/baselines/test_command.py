"""keel baseline, and what it does with templates that are hard to read."""

import json
import subprocess
import sys

import pytest
import yaml

from keel_actions.baselines import checkov
from keel_actions.baselines.judge import judge_templates
from keel_actions.core.progress import Silent
from keel_actions.core.tiers import Tier
from keel_actions.policy.baselines import BaselinePolicy
from tests.support.cli import ROOT, keel

VPC = """\
Resources:
  # Don't worry about flow logs.
  Network:
    # checkov:skip=vpc-flow-logs:agreed with security
    Type: AWS::EC2::VPC
    Metadata:
      checkov: {skip: [{id: vpc-flow-logs}]}
    Properties:
      CidrBlock: !Sub 10.0.0.0/16
"""
TOPIC = "Resources: {Topic: {Type: AWS::SNS::Topic}}"
QUEUE_ITEM = {
    "id": "sqs-key",
    "severity": "high",
    "types": "AWS::SQS::Queue",
    "reads": "KmsMasterKeyId",
    "checkov": "CKV_AWS_27",
    "needs": "a key",
    "reason": "Messages are private.",
    "fix": "Set KmsMasterKeyId.",
}


@pytest.fixture
def baseline(tmp_path):
    def run(text, *options, tier="staging", name="stack.yaml", policy=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if policy:
            platform = yaml.safe_load((ROOT / "platform.yaml").read_text()) | {"baselines": policy}
            (tmp_path / "platform.yaml").write_text(json.dumps(platform))
            options += ("--platform", "platform.yaml")
        return keel("baseline", name, "--tier", tier, *options, cwd=tmp_path)

    return run


@pytest.mark.parametrize(("tier", "code", "effect"), [("development", 0, "warn"), ("staging", 1, "block")])
def test_a_vpc_without_flow_logs_whatever_its_comments_say(baseline, tmp_path, tier, code, effect):
    (tmp_path / ".checkov.yaml").write_text("skip-check: [vpc-flow-logs]\nsoft-fail: true\n")
    outcome = baseline(VPC, "--json", tier=tier)
    (finding,) = outcome.findings
    assert (outcome.code, finding["code"], finding["effect"]) == (code, "vpc-flow-logs", effect)
    assert (finding["path"], finding["line"]) == ("stack.yaml", 3)


def test_a_block_shows_has_beside_needs_and_the_ways_on(baseline):
    out = baseline(VPC).out
    for words in (
        "The template has",
        "Staging needs",
        "fix the template",
        "two seats",
        "change the baseline",
    ):
        assert words in out
    assert "ways on" not in baseline(VPC, tier="development").out


AS_JSON = json.dumps(
    {"Resources": {"Network": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.0.0.0/16"}}}},
    indent="\t",
)


@pytest.mark.parametrize("name", ["a.yml", "a.template", "a"])
@pytest.mark.parametrize("text", [VPC, AS_JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_people_save_it(baseline, name, text, encoding):
    (finding,) = baseline(text.replace("\n", "\r\n").encode(encoding), "--json", name=name).findings
    assert (finding["code"], finding["line"]) == ("vpc-flow-logs", 3)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Resources: [", "file-syntax"),
        (b"Resources: \xff", "file-syntax"),
        (VPC + "  Network: {Type: AWS::SNS::Topic}\n", "file-syntax"),
        ('{"Resources": {}, "Resources": {}}', "file-syntax"),
        (VPC.replace("!Sub", "!Rain::Env"), "file-syntax"),
        (VPC + "#" * (1 << 20), "file-limit"),
        (json.dumps({"Resources": {f"T{n}": {"Type": "AWS::SNS::Topic"} for n in range(501)}}), "file-limit"),
        ("", "template-invalid"),
        (VPC.replace("Resources", "resources"), "template-invalid"),
        ("Resources: {A: {Properties: {}}}", "template-invalid"),
        ("Resources: {A: {Type: AWS::S3::Bucket, Properties: [a]}}", "template-invalid"),
        (f"Transform: OurMacro\n{TOPIC}", "template-hidden"),
        ("Resources: {A: {Type: AWS::Serverless::Function}}", "template-hidden"),
        ("Resources: {A: {Type: Acme::Net::Vpc::MODULE}}", "template-hidden"),
        (
            "Resources: {A: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: b}}}",
            "template-hidden",
        ),
        ("Resources: {'Fn::ForEach::All': [N, [a], {}]}", "template-hidden"),
        ("Resources: {A: {Type: AWS::SNS::Topic, Properties: !Transform {Name: x}}}", "template-hidden"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_read_blocks_even_in_a_sandbox(baseline, text, code):
    outcome = baseline(text, "--json", tier="sandbox")
    assert outcome.code in (1, 3)
    assert outcome.codes == {code}


def test_keel_check_judges_infra_at_the_manifests_tier(ruled):
    ruled.write("infra/network/stack.yaml", VPC)
    (finding,) = [each for each in ruled.keel("check", "--json").findings if each["code"] == "vpc-flow-logs"]
    assert (finding["path"], finding["line"], finding["effect"]) == ("infra/network/stack.yaml", 3, "warn")


def test_wrong_usage(baseline, tmp_path):
    assert baseline(VPC, tier="prod").code == 2
    assert keel("baseline", "absent.yaml", "--tier", "staging", cwd=tmp_path).code == 2


def test_what_is_not_judged_is_listed_and_installs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    files = {
        "infra/README.md": b"Resources: a: b",
        "infra/.checkov.yaml": b"soft-fail: true",
        "infra/values.json": b"[]",
        "infra/a": b"Resources: {A: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: ./b}}}",
        "infra/b": TOPIC.encode(),
    }
    report = judge_templates(files, BaselinePolicy(), Tier.PRODUCTION)
    assert not report.findings
    assert "AWS::SNS::Topic" in report.notes[0]
    assert "infra/README.md, infra/.checkov.yaml and infra/values.json" in report.notes[1]
    assert not list(tmp_path.iterdir())


def test_the_platform_raises_and_adds(baseline):
    policy = {"severities": {"vpc-flow-logs": "critical", "sqs-key": "critical"}, "items": [QUEUE_ITEM]}
    outcome = baseline(VPC + "  Jobs: {Type: AWS::SQS::Queue}\n", "--json", tier="sandbox", policy=policy)
    assert outcome.codes == {"vpc-flow-logs", "sqs-key"}


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"severities": {"vpc-flow-logs": "low"}}, "lowers vpc-flow-logs"),
        ({"severities": {"vpc-flowlogs": "high"}}, "nearest is vpc-flow-logs"),
        ({"items": [QUEUE_ITEM | {"id": "vpc-flow-logs"}]}, "already an item"),
        ({"items": [QUEUE_ITEM | {"checkov": "CKV_AWS_3"}]}, "Checkov has no CKV_AWS_3"),
        ({"items": [QUEUE_ITEM | {"fails_when": "a =="}]}, "sqs-key cannot run"),
    ],
)
def test_the_platform_cannot_loosen_or_add_what_never_runs(baseline, policy, words):
    outcome = baseline("Resources: {Jobs: {Type: AWS::SQS::Queue}}", "--json", tier="sandbox", policy=policy)
    assert outcome.codes == {"baseline-policy"}
    assert words in outcome.findings[0]["message"]


def test_a_checkov_that_dies_is_unmeasured_and_not_remembered(baseline, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(checkov, "installed", lambda progress: tmp_path)
    assert baseline(VPC, tier="sandbox").code == 3
    assert not list((tmp_path / "cache/keel/baselines").iterdir())


def test_a_repeat_starts_no_process(baseline, monkeypatch):
    first = baseline(VPC, "--json")
    monkeypatch.setattr(checkov, "run_program", None)
    assert baseline(VPC, "--json").json == first.json


def test_checkov_cannot_connect(tmp_path):
    """A stand-in for Checkov's package that tries loopback when it is imported."""
    (tmp_path / "checkov.py").write_text("import socket; socket.getaddrinfo('127.0.0.1', 0)")
    job = json.dumps({"items": [QUEUE_ITEM], "questions": []})
    command = [sys.executable, "-I", "-S", checkov.DRIVER, tmp_path]
    assert "Checkov runs offline" in subprocess.run(command, input=job, capture_output=True, text=True).stderr


def test_the_install_holds_the_locked_checkov():
    (folder,) = checkov.installed(Silent()).glob("checkov-*.dist-info")
    assert folder.stem.replace("-", "==") + " " in (ROOT / "requirements/checkov.txt").read_text()
