"""A release that is killed, fails or is raced at any step leaves nothing bad live and loses no record."""

import random
import threading
from contextlib import contextmanager
from functools import partial

import pytest

from tests.rig.wire import AwsError
from tests.support.aws import AGENT

_CHANGES = ("Put", "Create", "Update", "Sign", "entries")
# before: the call has no effect. after: it has, and its caller never hears so.
FAULTS = [(kind, moment) for kind in ("kill", "error") for moment in ("before", "after")]


def name_of(call):
    """Enough to tell one step of a release from another."""
    key = call.params.get("Key") or ""
    place = "/".join(key.split("/")[1:3]) if "/release/" in key else call.params.get("endpointName", "")
    return f"{call.service} {call.operation} {place}".strip()


@contextmanager
def hooked(hooks, hook):
    hooks.append(hook)
    try:
        yield
    finally:
        hooks.remove(hook)


def steps_of(rig, work):
    seen = []
    with hooked(rig.before, lambda call: seen.append(name_of(call))):
        work()
    return seen


def with_fault(releases, work, kind, moment, step, skip=0):
    """Runs the work with a fault at a step, after `skip` of the same name. False if it did not come to it."""
    met, ready, children = [], threading.Event(), []

    def strike(call):
        if name_of(call) == step:
            met.append(call)
            if len(met) == skip + 1:
                if kind == "kill":
                    ready.wait()
                    children[0].kill()
                    children[0].join()
                raise AwsError("InternalFailure", "Injected by the test.", 500)

    with hooked(getattr(releases.rig, moment), strike):
        if kind == "kill":
            children.append(releases.in_child(work))
            ready.set()
            children[0].join()
        else:
            outcome = work()
            assert "internal-error" not in outcome.codes, outcome.out
    return len(met) > skip


def release_through(releases, *fault, good=True, **claims):
    before, merge = releases.live, releases.merge(good=good, **claims)
    versions = len(releases.rig.runtime(AGENT).versions)
    struck = with_fault(releases, partial(releases.deploy, merge), *fault)
    releases.assert_safe()
    if good:
        assert "RED" not in releases.verdicts(merge)
        releases.deploy(merge).ok()
        releases.assert_settled_on(merge)
    else:
        assert releases.live == before
        assert releases.deploy(merge).code == 1
        assert releases.live == before
        assert "RED" in releases.verdicts(merge)
        assert "GREEN" not in releases.verdicts(merge)
    assert len(releases.rig.runtime(AGENT).versions) == versions + 1
    return struck


def steps_of_a_release(releases, **claims):
    releases.ship(**claims)
    return steps_of(releases.rig, partial(releases.deploy, releases.merge(**claims)))


def changes_among(steps):
    return [step for step in dict.fromkeys(steps) if step.split()[1].startswith(_CHANGES)]


def test_sigkill_after_each_change(releases):
    """Only a change tells one moment of a kill from the next, so these are all the moments."""
    changes = changes_among(steps_of_a_release(releases))
    assert {"s3 PutObject release/chain", "dynamodb PutItem"} < set(changes)
    for step in [*changes, "bedrock-agentcore InvokeAgentRuntime"]:
        assert release_through(releases, "kill", "after", step), step


def test_a_service_error_at_each_step(releases):
    private = {"repository_visibility": "private"}
    for step in dict.fromkeys(steps_of_a_release(releases, **private)):
        assert release_through(releases, "error", "before", step, **private), step


@pytest.mark.parametrize(
    "step", ["s3 PutObject release/chain", "bedrock-agentcore-control UpdateAgentRuntimeEndpoint live"]
)
def test_a_decision_whose_reply_is_lost_is_made_once(releases, step):
    releases.ship()
    assert release_through(releases, "error", "after", step)


@pytest.mark.parametrize("service", ["sigstore", "s3"])
def test_no_record_no_promotion(rig, releases, service):
    before, merge = releases.ship(), releases.merge()

    def refuse(call):
        if name_of(call) in ("sigstore entries", "s3 PutObject release/chain") and call.service == service:
            raise AwsError("ServiceUnavailable", "Injected by the test.", 503)

    with hooked(rig.before, refuse):
        assert releases.deploy(merge).code == 3
    releases.assert_settled_on(before)


def rollback_through(releases, *fault):
    earlier, later = releases.ship(), releases.ship()
    struck = with_fault(releases, releases.roll_back, *fault)
    releases.assert_safe()
    assert releases.live in (earlier.bundle.digest, later.bundle.digest)
    releases.operate("rollback", "-m", "Again", "--key", releases.repo.keys["me"], "--to", earlier.commit)
    releases.assert_settled_on(earlier)
    return struck


def test_a_rollback_killed_after_its_record_is_finished_and_not_repeated(releases):
    releases.ship()
    earlier, _ = releases.ship(), releases.ship()
    assert with_fault(releases, releases.roll_back, "kill", "after", "s3 PutObject release/chain")
    releases.roll_back().ok()
    releases.assert_settled_on(earlier)


def overtaken(releases, step, *, slow_is_good=True, skip=0):
    """An older commit's release is held before a step while a newer one runs from start to end."""
    slow, fast = releases.merge(good=slow_is_good), releases.merge()
    met, held, go_on = [], threading.Event(), threading.Event()

    def hold(call):
        if name_of(call) == step and not held.is_set():
            met.append(call)
            if len(met) > skip:
                held.set()
                go_on.wait()

    with hooked(releases.rig.before, hold):
        child = releases.in_child(partial(releases.deploy, slow))
        while child.is_alive() and not held.wait(0.05):
            pass
        was_held = held.is_set()
        held.set()
        try:
            releases.deploy(fast).ok()
        finally:
            go_on.set()
            child.join()
    releases.assert_settled_on(fast)
    assert slow_is_good or "GREEN" not in releases.verdicts(slow)
    return was_held


@pytest.mark.parametrize(
    ("step", "good"),
    [
        ("bedrock-agentcore InvokeAgentRuntime", False),
        ("s3 PutObject release/chain", True),
        ("bedrock-agentcore-control UpdateAgentRuntimeEndpoint live", True),
        ("dynamodb PutItem", True),
    ],
)
def test_an_older_release_that_is_overtaken_does_not_win(releases, step, good):
    releases.ship()
    assert overtaken(releases, step, slow_is_good=good)


def side_by_side(releases, goods):
    merges = [releases.merge(good=good) for good in goods]
    start = threading.Event()
    # No stand-in is at work while the children are forked.
    with hooked(releases.rig.before, lambda call: start.wait()):
        children = [releases.in_child(partial(releases.deploy, merge)) for merge in merges]
        start.set()
    for child in children:
        child.join()
    releases.assert_safe()
    assert all(map(releases.verdicts, merges))
    for merge, good in zip(merges, goods, strict=True):
        assert good or "GREEN" not in releases.verdicts(merge)
    releases.deploy(merges[-1]).ok()
    releases.assert_settled_on(merges[-1])


def test_releases_side_by_side_leave_one_whole_chain(releases):
    side_by_side(releases, [True, False, True])


@pytest.mark.soak
@pytest.mark.parametrize("batch", range(10))
def test_two_hundred_seeded_trials(releases, batch):
    claims = {"repository_visibility": ("public", "private")[batch % 2]}
    release_steps = steps_of_a_release(releases, **claims)
    rollback_steps = steps_of(releases.rig, releases.roll_back)
    struck = 0
    for seed in range(batch * 20, batch * 20 + 20):
        dice = random.Random(seed)
        trial = dice.choices(["good", "bad", "rollback", "overtaken", "together"], [10, 3, 3, 3, 1])[0]
        steps = rollback_steps if trial == "rollback" else release_steps
        # Most calls are reads, and most of the danger is in the changes.
        step = dice.choice(dice.choice([steps, changes_among(steps)]))
        skip = dice.randrange(steps.count(step))
        fault = (*dice.choice(FAULTS), step, skip)
        print(f"seed {seed}: {trial} {fault}")
        if trial == "together":
            side_by_side(releases, [dice.random() < 0.5, True])
            struck += 1
        elif trial == "overtaken":
            struck += overtaken(releases, step, slow_is_good=dice.random() < 0.7, skip=skip)
        elif trial == "rollback":
            struck += rollback_through(releases, *fault)
        else:
            struck += release_through(releases, *fault, good=trial == "good", **claims)
    print(f"{struck} of 20 trials met their fault")
    assert struck >= 14
    releases.operate("audit", "verify").ok()
