import io

import pytest

from keel_actions.cli.main import VERBS, parser_for
from keel_actions.cli.terminal import Terminal
from keel_actions.core.findings import Code, Nature
from keel_actions.core.report import Report, Table
from keel_actions.core.tiers import Severity, Tier
from tests.support.cli import keel

HOSTILE = "x\n::error::a\r::stop-commands::b ##[add-mask]c \x1b[2J \u202e"


@pytest.mark.parametrize("verb", VERBS)
def test_every_listed_verb_exists(verb):
    assert parser_for(verb).description


@pytest.mark.parametrize(
    ("arguments", "says"), [(["chek"], "The nearest is check"), (["ship", "--hed", "x"], "keel ship --help")]
)
def test_wrong_usage_is_exit_2_also_as_json(tmp_path, arguments, says):
    outcome = keel(*arguments, "--json", cwd=tmp_path)
    assert (outcome.code, outcome.codes) == (2, {"usage"})
    assert says in outcome.out


@pytest.mark.parametrize("verb", ["check", "build", "sign", "verify", "deploy", "ship"])
def test_outside_a_repository_each_verb_says_so(tmp_path, verb):
    outcome = keel(verb, "--json", cwd=tmp_path)
    assert (outcome.code, outcome.codes) == (2, {"no-repository"})


@pytest.mark.parametrize(
    ("tier", "blocked"),
    [
        ("sandbox", ["critical"]),
        ("development", ["critical"]),
        ("staging", ["critical", "high", "medium"]),
        ("production", ["critical", "high", "medium", "low"]),
    ],
)
def test_the_tier_table(tier, blocked):
    findings = [Code("x", "", severity).finding("", "") for severity in Severity]
    assert [finding.severity for finding in Report("", findings, Tier(tier)).blocking] == blocked


def test_what_is_unknown_is_never_green():
    unknown, fault = Code("u", "", nature=Nature.UNKNOWN).finding("", ""), Code("f", "").finding("", "")
    assert Report("", [unknown], Tier.SANDBOX).exit_code == 3
    assert Report("", [unknown, fault]).exit_code == 1


def test_text_cannot_drive_a_terminal_or_a_runner():
    out = io.StringIO()
    finding = Code("x", "").finding(HOSTILE, HOSTILE, path=HOSTILE)
    report = Report(
        HOSTILE,
        [finding],
        headline=HOSTILE,
        notes=[HOSTILE],
        tables=[Table("t", ["c"], [[HOSTILE]])],
        text=HOSTILE,
    )
    Terminal(out, out).report(report)
    shown = out.getvalue()
    assert not any(line.lstrip().startswith("::") for line in shown.splitlines())
    assert not any(mark in shown for mark in ("##[", "\x1b", "\r", "\u202e"))


def test_in_actions_only_the_platform_picks_the_policy(example):
    outcome = example.keel("build", "--platform", "platform.yaml", "--json", env={"GITHUB_ACTIONS": "true"})
    assert (outcome.code, outcome.codes) == (2, {"usage"})
