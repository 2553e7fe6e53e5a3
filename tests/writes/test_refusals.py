"""All that keeps a proposal from running, and what a receipt says when it does, on both targets."""

from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from keel_actions.harness.proposals import Stamp, new_id, proposal_key
from keel_actions.targets.protocols import Deployed
from keel_actions.writes.permits import REJECTION_NAMESPACE
from keel_actions.writes.records import Records
from keel_actions.writes.subject import Subject
from tests.rig.wire import AwsError
from tests.writes.rig_site import rig_only
from tests.writes.sites import AGENT, ENVIRONMENT, STATE, then

SECRET = "AKIA" + "Q7XWZ3M2LKJ5HGFD"


@contextmanager
def reaching(site, *, grants=0, writes=0):
    before = site.grants, site.writes
    yield
    assert (site.grants - before[0], site.writes - before[1]) == (grants, writes)


def assert_refused(site, proposal, code, command=None, *, exit_code=1):
    """No executor gets write access, and the proposal is left as it stood."""
    decision = site.records.decision(proposal.id)
    with reaching(site):
        outcome = (command or site.run)(proposal)
    assert (outcome.code, outcome.codes) == (exit_code, {code}), outcome.out
    assert site.records.decision(proposal.id) == decision
    return outcome.findings[0]["message"]


def test_no_permit(site):
    assert_refused(site, site.propose(), "permit-missing")


def test_a_used_permit(site):
    proposal = site.permitted()
    spare = site.permit(proposal, reason="A second one")
    with reaching(site, grants=1, writes=1):
        assert site.run(proposal).ok().json["status"] == "VERIFIED"
    # With the state as it was, no drift stands in for the refusal.
    site.put(proposal.target, STATE)
    assert_refused(site, site.file(proposal, spare), "permit-used")
    assert_refused(site, proposal, "permit-used", site.approve)
    assert_refused(site, proposal, "permit-used", lambda it: site.signed("reject", it.id))
    assert len(site.endings(proposal)) == 1


def test_an_expired_permit(site):
    proposal = site.propose()
    with reaching(site):
        assert site.approve(proposal, "--sign-only", "--expires", 1).ok().json["status"] == "permitted"
    with mock.patch("keel_actions.writes.desk.now", lambda: datetime.now(UTC) + timedelta(minutes=1)):
        assert_refused(site, proposal, "permit-expired")


def test_a_rejected_proposal(site):
    proposal = site.permitted()
    assert_refused(site, proposal, "not-seated", lambda it: site.signed("reject", it.id, login="stranger"))
    for _ in range(2):
        site.signed("reject", proposal.id, login="ola").ok()
    assert "rejected by ola" in assert_refused(site, proposal, "proposal-rejected")
    assert [(each.kind, each.signed.login) for each in site.endings(proposal)] == [("rejection", "ola")]
    assert proposal.id not in site.keel("approve").out


@pytest.mark.parametrize(("login", "code"), [("ola", "seat-not-held"), ("stranger", "not-seated")])
def test_a_signer_without_the_seat(site, login, code):
    proposal = site.propose()
    assert_refused(site, proposal, code, lambda it: site.approve(it, login=login))
    assert not list(site.records.permit_keys(proposal.id))
    assert_refused(site, site.file(proposal, site.permit(proposal, login)), code)


def test_a_seat_that_has_not_shipped(site):
    repo, proposal = site.repo, site.propose()
    repo.keel("seat", "ola", "--key", repo.keys.public("ola"), "--seat", "security").ok()
    repo.commit()
    try:
        assert_refused(site, site.file(proposal, site.permit(proposal, "ola")), "seat-not-held")
    finally:
        repo.git("reset", "--hard", "HEAD^")


@pytest.mark.parametrize(
    "field", ["proposal", "action", "target", "arguments", "agent", "bundle", "environment", "state"]
)
def test_a_permit_for_another(site, field):
    proposal = site.propose()
    other = {
        "proposal": new_id(),
        "action": "set_replicas",
        "target": "checkout",
        # Equal in Python, and not in JSON.
        "arguments": {**proposal.arguments, "times": True},
        "agent": "rights-desk",
        "bundle": "0" * 64,
        "environment": "sandbox",
        "state": Stamp(version="1", digest="0" * 64),
    }
    site.file(proposal, site.permit(proposal, **{field: other[field]}))
    assert assert_refused(site, proposal, "permit-invalid").endswith(f"in its {field}.")


def test_a_permit_altered_after_signing(site):
    proposal = site.propose()
    signed = site.permit(proposal, expires=datetime.now(UTC))
    altered = signed.model_copy(update={"permit": site.permit(proposal).permit})
    assert_refused(site, site.file(proposal, altered), "order-invalid")


def test_a_signature_made_for_another_purpose(site):
    proposal = site.propose()
    site.file(proposal, site.permit(proposal, namespace=REJECTION_NAMESPACE))
    assert_refused(site, proposal, "order-invalid")


def test_a_bundle_that_goes_while_the_person_signs(site):
    proposal, runtime = site.propose(), type(site.target.runtime(AGENT, ENVIRONMENT))
    moved = mock.patch.object(runtime, "resolve", lambda *_: Deployed("9", "0" * 64))
    with ExitStack() as later, then(Records, "add_permit", lambda: later.enter_context(moved)):
        assert_refused(site, proposal, "proposal-outdated", site.approve)


def test_a_proposal_of_another_bundle(site):
    assert_refused(site, site.permitted(bundle="0" * 64), "proposal-outdated")


@pytest.mark.parametrize(
    "changes",
    [
        {"agent": "rights-desk"},
        {"action": "get_service"},
        {"action": "propose_tinker"},
        {"target": "checkout"},
        {"action": "set_replicas", "target": "search", "arguments": {"service": "search", "replicas": 600}},
        {"target": "search", "arguments": {"service": "search", "how": SECRET}},
    ],
    ids=["agent", "read-tool", "drafting-tool", "target", "out-of-bounds", "secret"],
)
def test_a_proposal_that_the_harness_would_not_store(site, changes):
    assert_refused(site, site.permitted(**changes), "proposal-invalid")


@pytest.mark.parametrize(
    ("change", "words"), [({"version": 2}, "was 1, and is 2"), ({"how": "by hand"}, "its digest differs")]
)
def test_drift(site, change, words):
    proposal = site.permitted()
    site.put(proposal.target, STATE | change)
    assert words in assert_refused(site, proposal, "state-drifted")


def test_nothing_is_signed_for_a_state_that_drifted(site):
    proposal = site.propose()
    site.put(proposal.target, STATE | {"version": 2})
    assert_refused(site, proposal, "state-drifted", site.approve)
    assert not list(site.records.permit_keys(proposal.id))


def test_drift_after_the_permit_is_consumed(site):
    proposal, drifted = site.permitted(), STATE | {"how": "by hand"}
    with reaching(site, grants=1), then(Records, "decide", lambda: site.put(proposal.target, drifted)):
        outcome = site.run(proposal)
    assert (outcome.code, outcome.codes, outcome.json["status"]) == (1, {"write-not-run"}, "NOT_RUN")


def test_a_state_that_cannot_be_read(site):
    assert_refused(site, site.permitted(state={"how": "no version"}), "state-unreadable", exit_code=3)


def test_reading_the_state_gives_no_write_access(site):
    proposal = site.permitted(state=STATE | {"write_on_read": True})
    with site.enforcing():
        outcome = site.keel("approve", proposal.id)
    assert (outcome.code, outcome.codes) == (3, {"state-unreadable"})
    assert "gave 403" in outcome.findings[0]["message"]
    assert site.state(proposal.target)["version"] == 1


def test_a_permit_reaches_only_what_the_manifest_declares(site):
    proposal = site.permitted("stray")
    with site.enforcing():
        assert site.run(proposal).codes == {"write-mismatch"}
    assert "PUT payroll/" in site.endings(proposal)[0].detail


def test_a_stop(site):
    proposal = site.propose()
    with site.stoppable() as stop:
        # It comes while the person is signing.
        with then(Records, "add_permit", stop):
            assert_refused(site, proposal, "write-stopped", site.approve)
        assert_refused(site, proposal, "write-stopped")
    with site.stoppable() as stop, then(Records, "decide", stop), reaching(site):
        assert site.run(proposal).codes == {"write-not-run"}


@rig_only
def test_a_profile_of_too_low_a_tier(site):
    with mock.patch.object(site, "variables", site.rig.person("sandbox")):
        assert_refused(site, site.permitted(), "profile-read-only")


@rig_only
@pytest.mark.parametrize(("lost", "writes"), [("decision", 0), ("executor", 1), ("receipt", 1)])
def test_a_reply_that_aws_loses_is_unmeasured_and_repeats_nothing(site, lost, writes):
    def lose(call):
        if {
            "decision": call.operation == "PutObject" and "/decisions/" in call.params["Key"],
            "executor": b'"arguments": {' in call.params.get("payload", b""),
            "receipt": call.operation == "Sign",
        }[lost]:
            raise AwsError("InternalFailure", "Injected by the test.", 500)

    proposal = site.permitted()
    with mock.patch.object(site.rig, "after", [lose]), reaching(site, grants=writes, writes=writes):
        assert site.run(proposal).code == 3
    assert site.keel("approve", proposal.id).codes == {"write-unknown"}


def test_damaged_records(site):
    store, permitted, bare, garbled = site.target.records, site.permitted(), site.propose(), new_id()
    store.put_once(f"{AGENT}/writes/permits/{bare.id}/a.json", b"{")
    assert_refused(site, bare, "permit-invalid")

    store.put_once(proposal_key(AGENT, garbled), b"\xff")
    listed = site.keel("approve")
    assert [each["code"] for each in listed.findings if garbled in str(each["path"])] == ["proposal-invalid"]
    assert bare.id in listed.out
    site.signed("reject", garbled).ok()

    store.put_once(f"{AGENT}/writes/decisions/{permitted.id}.json", b'{"format": 2}')
    with reaching(site):
        outcome = site.run(permitted)
    assert (outcome.code, outcome.codes) == (3, {"write-record-damaged"})
    # One damaged decision hides no other proposal.
    listed = site.keel("approve")
    assert "write-record-damaged" in listed.codes
    assert bare.id in listed.out


@pytest.mark.parametrize(
    ("how", "writes", "status", "exit_code", "code"),
    [
        ("nothing", 0, "MISMATCH", 1, "write-mismatch"),
        ("raise-first", 0, "MISMATCH", 1, "write-mismatch"),
        ("raise-after", 1, "UNKNOWN", 3, "write-unknown"),
        ("die-after", 1, "UNKNOWN", 3, "write-unknown"),
    ],
)
def test_a_write_that_goes_wrong_gets_a_receipt_that_says_so(site, how, writes, status, exit_code, code):
    proposal = site.permitted(how, STATE | {"note": SECRET})
    with reaching(site, grants=1, writes=writes):
        outcome = site.run(proposal)
    assert (outcome.code, outcome.codes) == (exit_code, {code})
    (receipt,) = site.endings(proposal)
    assert (receipt.outcome, receipt.after.version) == (status, str(1 + writes))
    assert receipt.unmet == (() if writes else ("how",))
    assert SECRET not in outcome.out + outcome.err + receipt.model_dump_json()


def test_the_executor_has_the_shipped_write_tools_and_no_other_code(site):
    proposal, code = site.permitted("look-around"), site.repo.read("tools/tinker.py")
    site.repo.write("tools/tinker.py", "raise SystemExit")
    try:
        site.run(proposal).ok()
    finally:
        site.repo.write("tools/tinker.py", code)
    seen = site.state(proposal.target)
    assert (seen["files"], seen["agent_loaded"]) == (["set_replicas.py", "tinker.py"], False)


def test_an_altered_executor_is_not_run(site):
    with site.executor_altered() as code, reaching(site):
        outcome = site.run(site.permitted())
    assert outcome.codes == {code}


@pytest.mark.parametrize(
    "arguments",
    [
        ["approve", "nonsense"],
        ["approve", "0" * 16],
        ["approve", "--run"],
        ["approve", "0" * 16, "--sign-only"],
        ["approve", "0" * 16, "--run", "-m", "Both"],
        ["approve", "0" * 16, "-m", "Too long", "--expires", "1441"],
        ["reject", "0" * 16, "-m", "No such"],
        ["reject", "0" * 16, "-m", "No such", "--unknown"],
        ["ask", " "],
        ["ask", "Both?", "--resume"],
    ],
    ids=" ".join,
)
def test_wrong_usage(site, arguments):
    outcome = site.keel(*arguments)
    assert outcome.code == 2, outcome.out
    assert outcome.findings[0]["fix"]


@pytest.mark.soak
def test_a_release_while_the_permit_waits(site):
    proposal = site.permitted()
    with then(Subject, "read", site.ship_a_change):
        assert_refused(site, proposal, "proposal-outdated")
    site.signed("rollback").ok()
    with reaching(site, grants=1, writes=1):
        site.run(proposal).ok()
    site.keel("audit", "verify").ok()
