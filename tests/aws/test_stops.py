"""A stop outlasts every deploy, and one that the alarm made reaches the chain."""

import pytest

from keel_actions.targets.aws import halt
from tests.rig.iam import assert_allowed
from tests.rig.rig import AGENT_ACCOUNT
from tests.support.aws import AGENT

ALARM = "The alarm, for a refusal in the log group /keel/flows."
RETIRED = "rollout: retired\n"


def sound_the_alarm(rig):
    outputs = rig.stacks[AGENT_ACCOUNT, rig.names.place(AGENT, "development").stack]
    halt.stop(*map(rig.client, ("iam", "bedrock-agentcore-control")), outputs, ALARM)


def resume(releases):
    return releases.operate("resume", "-m", "Mended", "--key", releases.repo.keys["me"])


def stops(releases):
    return [event.note for event in releases.events if event.kind == "stop"]


@pytest.mark.parametrize(
    "run",
    [
        lambda releases: [releases.ship() for _ in range(2)],
        lambda releases: releases.roll_back().ok(),
        lambda releases: releases.operate("stop", "-m", "I saw it too").ok(),
        lambda releases: resume(releases).ok(),
    ],
    ids=["release", "rollback", "stop", "resume"],
)
def test_the_next_run_records_the_alarms_stop_once(rig, releases, run):
    releases.ship()
    releases.ship()
    sound_the_alarm(rig)
    run(releases)
    assert stops(releases).count(ALARM) == 1
    assert releases.events[2].note == ALARM
    assert releases.operate("audit", "verify").ok().err.count("AWS profile on-call") == 1
    assert_allowed(rig.calls, rig.cloud)


def test_the_same_alarm_after_a_resume_is_another_stop(rig, releases):
    releases.ship()
    for _ in range(2):
        sound_the_alarm(rig)
        resume(releases).ok()
    assert [event.kind for event in releases.events[1:]] == ["stop", "resume"] * 2


@pytest.mark.parametrize("resumed", ["while retired", "once refused"])
def test_a_stopped_agent_does_not_come_back_from_retirement_until_it_is_resumed(rig, releases, resumed):
    repo = releases.repo
    releases.ship()
    sound_the_alarm(rig)
    repo.append("manifest.yaml", RETIRED)
    repo.rule().ok()
    releases.ship()
    rig.enrol(repo.root)
    if resumed == "while retired":
        resume(releases).ok()

    repo.replace("manifest.yaml", RETIRED, "")
    repo.rule().ok()
    rig.enrol(repo.root)
    back = releases.merge()
    if resumed == "once refused":
        outcome = releases.deploy(back)
        assert (outcome.codes, releases.live) == ({"stop-in-force"}, None)
        assert ALARM in outcome.findings[0]["message"]
        resume(releases).ok()
    releases.deploy(back).ok()
    assert back.commit in releases.operate("ask", "Who?").ok().out
    assert stops(releases) == [ALARM]
    assert_allowed(rig.calls, rig.cloud)


def test_a_runtime_whose_stop_cannot_be_read_is_not_retired(rig, releases):
    live = releases.ship()
    releases.repo.append("manifest.yaml", RETIRED)
    releases.repo.rule().ok()
    rig.fail("bedrock-agentcore-control", "GetResourcePolicy", times=None)
    assert releases.deploy(releases.merge()).code == 3
    assert releases.live == live.bundle.digest
