"""The evidence bucket and the registry."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from botocore.exceptions import ClientError

from keel_actions.evidence.registry import ChainHead, Row
from tests.rig.rig import AUDIT_ACCOUNT
from tests.support.aws import AGENT, calls_of, operator, refusal, workflow

KEY = f"{AGENT}/release/chain/1"


def test_a_key_is_written_once_with_the_headers_that_a_locked_bucket_wants(rig):
    store = workflow(rig).audit
    assert store.get(KEY) is None
    assert store.put_once(f"{KEY}0", b"a longer key")
    assert store.get(KEY) is None
    assert store.put_once(KEY, b"first")
    assert not workflow(rig).audit.put_once(KEY, b"second")
    assert workflow(rig).audit.get(KEY) == b"first"
    assert list(store.keys(f"{AGENT}/release/")) == [KEY, f"{KEY}0"]
    for call in calls_of(rig, "PutObject"):
        assert (call.params["IfNoneMatch"], call.params["ChecksumAlgorithm"]) == ("*", "SHA256")
        assert call.params["ExpectedBucketOwner"] == AUDIT_ACCOUNT


def test_a_delete_marker_neither_hides_a_record_nor_frees_its_key(rig):
    workflow(rig).audit.put_once(KEY, b"first")
    s3, where = rig.client("s3", AUDIT_ACCOUNT), {"Bucket": rig.names.evidence_bucket, "Key": KEY}
    with pytest.raises(ClientError, match="AccessDenied"):
        s3.delete_object(**where, VersionId=s3.head_object(**where)["VersionId"])
    s3.delete_object(**where)
    assert not workflow(rig).audit.put_once(KEY, b"second")
    s3.put_object(**where, Body=b"forged", IfNoneMatch="*", ChecksumAlgorithm="SHA256")
    store = workflow(rig).audit
    assert store.get(KEY) == b"first"
    assert list(store.keys("")) == [KEY]


def test_of_racers_with_the_same_bytes_exactly_one_wins(rig):
    store = workflow(rig).audit
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: store.put_once(KEY, b"same"), range(16))) == 1


def test_a_409_is_a_race_still_open_and_is_tried_again(rig):
    failed = rig.fail("s3", "PutObject", times=2, code="ConditionalRequestConflict", status=409)
    assert workflow(rig).audit.put_once(KEY, b"first")
    assert len(failed) == 2


def test_a_write_whose_reply_was_lost_is_still_ours(rig, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    rig.fail("s3", "PutObject", applied=True)
    assert workflow(rig).audit.put_once(KEY, b"first")
    assert len(calls_of(rig, "PutObject")) == 2


@pytest.mark.parametrize(("status", "code"), [(403, "aws-denied"), (503, "aws-failed")])
def test_a_store_that_does_not_answer_is_not_an_empty_one(rig, status, code):
    rig.fail("s3", times=None, status=status)
    store = workflow(rig).audit
    for attempt in (lambda: store.get(KEY), lambda: list(store.keys("")), lambda: store.put_once(KEY, b"")):
        finding = refusal(attempt)
        assert (finding.code, finding.nature.value) == (code, "UNMEASURED")
        assert rig.names.evidence_bucket in finding.message


def test_listing_follows_pages_and_spares_each_read_a_second_request(rig):
    keys = [f"{AGENT}/runs/{number}" for number in range(5)]
    s3 = rig.client("s3", AUDIT_ACCOUNT)
    for body in (b"first", b"later", b"last"):
        for key in keys:
            s3.put_object(Bucket=rig.names.evidence_bucket, Key=key, Body=body, ChecksumAlgorithm="SHA256")
    target = operator(rig, agent=None)
    events = target.actor.evidence().client("s3").meta.events
    events.register(
        "provide-client-params.s3.ListObjectVersions", lambda params, **_: params.update(MaxKeys=2)
    )
    assert list(target.audit.keys(f"{AGENT}/")) == keys
    pages = len(calls_of(rig, "ListObjectVersions"))
    assert {target.audit.get(key) for key in keys} == {b"first"}
    assert len(calls_of(rig, "ListObjectVersions")) == pages > 1
    assert list(operator(rig, agent=None).agents()) == [AGENT]


def row(sequence, agent=AGENT, environment="production"):
    head = ChainHead(sequence=sequence, digest="0" * 64)
    return Row(agent=agent, environment=environment, head=head, updated=datetime.now(UTC), state="live")


def test_the_registry_never_goes_back_to_an_older_head(rig):
    registry, newer = workflow(rig).registry, row(10)
    for each in (row(2), newer, row(9)):
        registry.put(each)
    assert list(registry.rows(AGENT)) == [newer]


def test_an_operator_sees_every_agents_rows_in_order(rig):
    registry = operator(rig, agent=None).registry
    rows = [row(1, "a", "development"), row(1, "a"), row(1, "b")]
    for each in reversed(rows):
        registry.put(each)
    assert list(registry.rows()) == rows
    assert list(registry.rows("b")) == rows[2:]
