"""Values that are settled at deployment never pass quietly."""

import pytest

from keel_actions.baselines.judge import judge_templates
from keel_actions.core.tiers import Tier
from keel_actions.policy.baselines import BaselinePolicy

HEAD = """\
Parameters:
  Open: {Type: String}
  SafeDefault: {Type: String, Default: AWS_IAM}
  BadDefault: {Type: String, Default: NONE}
  Fixed: {Type: String, AllowedValues: [AWS_IAM]}
  Either: {Type: String, AllowedValues: [AWS_IAM, NONE], Default: AWS_IAM}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: AWS_IAM, AllowedValues: [AWS_IAM]}
  Arn: {Type: String, AllowedPattern: "arn:aws:iam::[0-9]{12}:role/.+"}
Mappings:
  Auth: {a: {Safe: AWS_IAM, Mixed: AWS_IAM}, b: {Safe: AWS_IAM, Mixed: NONE}}
Conditions:
  Maybe: !Equals [!Ref Open, a]
  Always: !Or [!Condition Maybe, !Equals [!Ref Fixed, AWS_IAM]]
  Never: !And [!Condition Maybe, !Not [!Condition Maybe]]
  Loop: !Not [!Condition Loop]
Resources:
  Made: {Type: Custom::Thing}
  Topic: {Type: AWS::SNS::Topic}
  It: """
UNRESOLVED, URL, TRUST = "baseline-unresolved", "lambda-public-url", "iam-public-trust"


def url(value):
    return f"{{Type: AWS::Lambda::Url, Properties: {{AuthType: {value} }}}}"


def role(statement):
    return f"{{Type: AWS::IAM::Role, Properties: {{AssumeRolePolicyDocument: {{Statement: [{statement}]}}}}}}"


def ingress(block):
    return f"{{Type: AWS::EC2::SecurityGroupIngress, Properties: {{IpProtocol: -1, CidrIp: {block} }}}}"


RESOURCES = {
    url("!Ref Open"): UNRESOLVED,
    url("!Ref SafeDefault"): UNRESOLVED,
    url("!Ref BadDefault"): URL,
    url("!Ref Fixed"): None,
    url("!Ref Either"): URL,
    url("!Ref Stored"): UNRESOLVED,
    url("!Ref Absent"): UNRESOLVED,
    url("!ImportValue auth"): UNRESOLVED,
    url("!GetAtt Made.Auth"): UNRESOLVED,
    url("!GetAtt Topic.TopicName"): UNRESOLVED,
    url("'{{resolve:ssm:auth}}'"): UNRESOLVED,
    url("!If [Maybe, AWS_IAM, NONE]"): URL,
    url("!If [Always, AWS_IAM, NONE]"): None,
    url("!If [Loop, AWS_IAM, AWS_IAM]"): UNRESOLVED,
    url("!If [Maybe]"): UNRESOLVED,
    url("!FindInMap [Auth, !Ref Open, Safe]"): None,
    url("!FindInMap [Auth, !Ref 'AWS::Region', Mixed]"): URL,
    url("!FindInMap [Auth, !Ref Open, Safe, {DefaultValue: NONE}]"): URL,
    url("!Join ['', [NO, NE]]"): URL,
    url("!Select [1, !Split [',', 'AWS_IAM,NONE']]"): URL,
    url("!Sub ['NO${End}', {End: NE}]"): URL,
    "{Type: AWS::Lambda::Url, Condition: Maybe, Properties: {AuthType: NONE}}": URL,
    "{Type: AWS::Lambda::Url, Condition: Never, Properties: {AuthType: NONE}}": None,
    "{Type: AWS::Lambda::Url, Properties: !If [Maybe, {AuthType: AWS_IAM}, {AuthType: NONE}]}": URL,
    role("{Effect: Allow, Principal: {AWS: !Ref Open}}"): UNRESOLVED,
    role("{Effect: Allow, Principal: {AWS: !Ref Arn}}"): None,
    role(
        "{Effect: Allow, Principal: '*', Condition: {StringLike: {'a:sub': !Sub 'repo:${Open}'}}}"
    ): UNRESOLVED,
    role("!If [Maybe, !Ref 'AWS::NoValue', {Effect: Allow, Principal: '*'}]"): TRUST,
    role("!GetAtt Made.Statement"): UNRESOLVED,
    role("makes the check crash"): UNRESOLVED,
    "{Type: AWS::Lambda::Permission, Properties: {Principal: '*', SourceArn: !Ref Open}}": UNRESOLVED,
    ingress("!Ref Open"): UNRESOLVED,
    ingress("!Sub '${Topic}/0'"): UNRESOLVED,
    ingress("!Sub '${Topic}/32'"): None,
}


def judged(files):
    return judge_templates(
        {path: text.encode() for path, text in files.items()}, BaselinePolicy(), Tier.SANDBOX
    )


@pytest.fixture(scope="module")
def report():
    return judged({f"{number}.yaml": HEAD + resource for number, resource in enumerate(RESOURCES)})


@pytest.mark.parametrize(("number", "resource"), list(enumerate(RESOURCES)))
def test_value(report, number, resource):
    found = {finding.code for finding in report.blocking if finding.path == f"{number}.yaml"}
    assert found == {RESOURCES[resource]} - {None}


def test_a_finding_names_the_branch_that_fails(report):
    assert any("which fails when Maybe is false" in finding.message for finding in report.findings)


def test_too_many_ways_is_unmeasured():
    parts = ", ".join(f"!If [C{n}, '', '']" for n in range(9))
    conditions = ", ".join(f"C{n}: !Equals [!Ref 'AWS::Region', r{n}]" for n in range(9))
    text = f"Conditions: {{{conditions}}}\nResources:\n  It: " + url(f"!Join ['', [AWS_IAM, {parts}]]")
    report = judged({"a.yaml": text})
    assert report.verdict == "UNMEASURED"
    assert "more than 256 ways" in report.findings[0].message


def test_runaway_expansion_is_refused(monkeypatch):
    monkeypatch.setattr("keel_actions.baselines.templates.MAX_STEPS", 1000)
    levels = ", ".join(f"k{n}: [{', '.join([f'!FindInMap [M, a, k{n + 1}]'] * 9)}]" for n in range(9))
    text = f"Mappings: {{M: {{a: {{{levels}, k9: x}}}}}}\nResources:\n  It: " + url("!FindInMap [M, a, k0]")
    assert [finding.code for finding in judged({"a.yaml": text}).findings] == ["file-limit"]
