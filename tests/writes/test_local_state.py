"""What stays on this machine: unfinished runs, and the services that the local target's writes change."""

import pytest

from keel_actions.agent.manifest import Reach
from keel_actions.broker.reads.calls import HttpRequest
from keel_actions.core.parsing import MAX_BYTES
from keel_actions.targets.local.services import Changes, WritableServices
from keel_actions.writes.runs import Runs
from tests.support.aws import refusal

REACH = Reach(s3=["ops/services/"], dynamodb=["orders"])


def test_a_run_under_way_is_not_taken_up(tmp_path):
    runs = Runs(tmp_path)
    with runs.taking("Why?") as first, runs.taking("Why?") as second:
        assert list(runs.interrupted()) == []
        assert first.id != second.id
        second.finish()
    with runs.taking("Why?") as again, runs.taking("How?") as other:
        assert first.id == again.id != other.id


def test_a_run_of_a_newer_keel_is_refused_by_name(tmp_path):
    with Runs(tmp_path).taking("Why?") as run:
        (run.folder / "run.json").write_text('{"format": 2, "question": "Why?"}')
    finding = refusal(list, Runs(tmp_path).interrupted())
    assert (finding.code, finding.path) == ("run-abandoned", str(run.folder / "run.json"))


@pytest.fixture
def send(tmp_path):
    def send(method, body=b"", service="s3", path="ops/services/a", **headers):
        """Each call meets the services anew, as each executor does."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        signed = {"authorization": f"Credential=key/1/us-east-1/{service}/", **headers}
        services = WritableServices(REACH, {}, Changes(tmp_path), lambda: None)
        return services.answer(HttpRequest(method, f"http://127.0.0.1/{path}", signed, body))

    return send


def test_an_object_is_written_on_its_conditions_read_and_deleted(send):
    assert send("PUT", b"one", if_match="*").status == 412
    version = send("PUT", b"one", if_none_match="*").headers["etag"]
    assert send("PUT", b"two", if_none_match="*").status == 412
    assert send("PUT", b"\xfftwo", if_match=version).status == 200
    assert send("PUT", b"three", if_match=version).status == 412
    assert send("GET").body == b"\xfftwo"
    assert (send("DELETE").status, send("GET").status) == (204, 404)


def test_what_is_not_simulated_fails_and_changes_nothing(send, tmp_path):
    assert send("PUT", path="ops/payroll/a") is None
    assert b"EntityTooLarge" in send("PUT", b"x" * MAX_BYTES).body
    for response in (
        send("POST"),
        send("PUT", x_amz_copy_source="ops/services/b"),
        send("POST", b'{"TableName": "orders"}', "dynamodb", "", x_amz_target="DynamoDB_20120810.PutItem"),
    ):
        assert (response.status, b"NotSimulated" in response.body) == (400, True)
    assert not list(tmp_path.iterdir())
