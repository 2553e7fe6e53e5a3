import gzip
import json
import socket
import ssl
import threading
from base64 import b64encode
from urllib.parse import quote

import boto3
import pytest

from keel_actions.agent.manifest import Reach
from keel_actions.agent.rules import Rule
from keel_actions.broker.reads import HttpRequest, Reads
from keel_actions.broker.reads.recorder import Recorder
from keel_actions.broker.reads.upstream import Upstream
from keel_actions.core.findings import KeelError
from keel_actions.harness.environment import telltales
from keel_actions.harness.rules import Rulebook
from tests.support.harness import ACCESS_KEY, serving

REACH = Reach(dynamodb="orders", s3=["docs/public/", "open"], http="https://api.example.com/v1")
TOKEN = "plain-looking-token"
RULES = Rulebook([Rule(id="cards", action="mask", patterns="4[0-9]{15}")], [TOKEN])


def signed(service):
    return {"Authorization": f"AWS4-HMAC-SHA256 Credential=BOX/20270102/us-east-1/{service}/aws4_request"}


def dynamodb(operation, **given):
    headers = {**signed("dynamodb"), "X-Amz-Target": f"DynamoDB_20120810.{operation}"}
    return HttpRequest("POST", "http://127.0.0.1:1/", headers, json.dumps(given).encode())


def s3(path, method="GET"):
    return HttpRequest(method, f"http://127.0.0.1:1/{path}", signed("s3"), b"")


def http(url, method="GET", **headers):
    return HttpRequest(method, url, headers, b"")


def fixture(resource, parameters, **response):
    request = {"service": "http", "operation": "GET", "resource": resource, "parameters": parameters}
    return json.dumps({"format": 1, "request": request, "response": response}).encode()


@pytest.mark.parametrize(
    "request_",
    [
        dynamodb("GetItem", TableName="orders", Key={}),
        dynamodb("BatchGetItem", RequestItems={"orders": {}}),
        s3("docs/public/a%20b.txt"),
        s3("open/any", "HEAD"),
        s3("docs?list-type=2&prefix=public%2Fa"),
        http("https://API.example.com:443/v1/a?b=1"),
        http("https://api.example.com/v1"),
    ],
)
def test_a_declared_read_with_no_fixture_is_unmeasured_and_names_the_command(request_):
    reads = Reads(REACH, {})
    assert reads.answer(request_).status == reads.answer(request_).status == 424
    (finding,) = reads.findings
    assert (finding.nature.value, reads.misses) == ("UNMEASURED", 2)
    assert "keel record" in finding.fix


@pytest.mark.parametrize(
    "request_",
    [
        dynamodb("PutItem", TableName="orders"),
        dynamodb("ExecuteStatement", Statement="DELETE FROM orders"),
        dynamodb("GetItem", TableName="payroll"),
        dynamodb("BatchGetItem", TableName="orders", RequestItems={"orders": {}, "payroll": {}}),
        s3("docs/private/a"),
        s3("docs/public/../private/a"),
        s3("docs/public/a", "DELETE"),
        s3("docs/public/a?acl"),
        s3("docs?list-type=2"),
        s3("open?policy"),
        s3("opened/a"),
        http("https://api.example.com/v1/a", "POST"),
        http("https://api.example.com/v10"),
        http("https://api.example.com/v1/%2e%2e/admin"),
        http("http://api.example.com/v1/a"),
        http("https://api.example.com:8443/v1/a"),
        http("https://api.example.com:x/v1/a"),
        http("https://api.example.com.example.org/v1/a"),
    ],
)
def test_anything_else_is_undeclared(request_):
    assert Reads(REACH, {}).answer(request_) is None


def test_a_fixture_answers_its_own_read_in_any_order_of_parameters():
    files = {"data/fixtures/a.json": fixture("https://api.example.com/v1/a", {"x": "1", "y": "2"}, json=[1])}
    reads = Reads(REACH, {**files, "data/fixtures/README.md": b"Notes"})
    assert reads.answer(http("https://api.example.com/v1/a?y=2&x=1")).body == b"[1]"
    assert reads.answer(http("https://api.example.com/v1/a?y=2&x=3")).status == 424


def test_two_fixtures_for_one_read_are_refused():
    files = {f"{name}.json": fixture("https://api.example.com/v1/a", {}, text=name) for name in "ab"}
    with pytest.raises(KeelError, match=r"a\.json answers the same read"):
        Reads(REACH, files)


def test_a_strict_client_trusts_the_certificate_of_a_declared_host():
    reads = Reads(REACH, {})
    assert reads.tls("other.example.com", 443) is reads.tls("api.example.com", 444) is None
    client = ssl.create_default_context(cadata=reads.authority.decode())
    client.verify_flags |= ssl.VERIFY_X509_STRICT
    near, far = socket.socketpair()
    with reads.tls("api.example.com", 443).wrap_socket(far, True, do_handshake_on_connect=False) as server:
        greeting = threading.Thread(target=server.do_handshake)
        greeting.start()
        with client.wrap_socket(near, server_hostname="api.example.com") as connection:
            greeting.join()
            assert connection.getpeercert()["subjectAltName"] == (("DNS", "api.example.com"),)


@pytest.fixture
def service(monkeypatch):
    with serving(None) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


def recorder(service, fixtures=(), refresh=False):
    upstream = Upstream(boto3.Session("DEVELOPER", "made-up"), {"TOKEN": TOKEN})
    return Recorder(
        REACH.model_copy(update={"http": [service.url]}), dict(fixtures), upstream, RULES, refresh
    )


def saved(recorder):
    return {path: fixture.saved() for path, fixture in recorder.captured.items()}


def test_the_service_gets_the_secret_and_the_fixture_does_not(service):
    body = gzip.compress(json.dumps({"echo": TOKEN, "key": ACCESS_KEY, "card": "4" * 16, "ok": 1}).encode())
    service.respond = lambda _: (200, body, {"Content-Encoding": "gzip", "Set-Cookie": "id=crumb"})
    login = b64encode(b"desk:keel-placeholder-TOKEN").decode()
    request = http(f"{service.url}/a?k=keel-placeholder-TOKEN", Authorization=f"Basic {login}")
    recording = recorder(service)

    answer = recording.answer(request)

    assert service.seen[0].path == f"/a?k={TOKEN}"
    assert service.seen[0].headers["authorization"] == f"Basic {b64encode(f'desk:{TOKEN}'.encode()).decode()}"
    assert json.loads(answer.body) == {"echo": "[masked]", "key": "[masked]", "card": "[masked]", "ok": 1}
    assert not any(word in str(saved(recording)) for word in (TOKEN, ACCESS_KEY, "crumb"))
    assert Reads(Reach(http=service.url), saved(recording)).answer(request) == answer


def test_a_table_is_read_as_the_developer_and_its_types_survive_masking(service):
    item = {"password": {"S": "hunter2"}, "card": {"N": "4" * 16}, "count": {"N": "3"}}
    service.respond = lambda _: (200, {"Item": item})
    answer = recorder(service).answer(dynamodb("GetItem", TableName="orders", Key={}))
    assert "Credential=DEVELOPER/" in service.seen[0].headers["authorization"]
    assert json.loads(answer.body)["Item"] == {**item, "password": {"S": "[masked]"}, "card": {"N": "0"}}


def test_an_object_keeps_its_bytes(service):
    service.respond = lambda _: (200, '{"a":\r\n "é"}'.encode())
    assert recorder(service).answer(s3("docs/public/a%20b.json")).body == '{"a":\r\n "é"}'.encode()
    assert service.seen[0].path == "/docs/public/a%20b.json"


@pytest.mark.parametrize(
    ("response", "said"),
    [
        ((403, f"Bad {TOKEN}".encode()), "it answered 403: Bad [masked]"),
        ((200, gzip.compress(b"x")), "cannot be masked"),
        ((200, "text".encode("utf-16-le")), "cannot be masked"),
        ((200, "é ".encode() * 600_000), "bytes at most"),
    ],
    ids=["denied", "binary", "utf-16", "large"],
)
def test_what_is_no_answer_or_cannot_be_masked_is_not_recorded(service, response, said):
    service.respond = lambda _: response
    recording = recorder(service)
    assert recording.answer(http(f"{service.url}/a")).status == 424
    assert said in recording.findings[0].message
    assert recording.captured == {}


def test_a_fixture_is_replaced_only_on_request(service):
    service.respond = lambda _: (200, b"new")
    edited = {"data/fixtures/mine.json": fixture(f"{service.url}/a", {}, text="edited")}
    assert recorder(service, edited).answer(http(f"{service.url}/a")).body == b"edited"
    assert service.seen == []
    refreshing = recorder(service, edited, refresh=True)
    assert refreshing.answer(http(f"{service.url}/a")).body == b"new"
    assert list(refreshing.captured) == list(edited)


def test_a_secret_that_comes_back_encoded_is_masked(service):
    token = "wh7Qx/93kd+Lm2pZ0aa71vv"
    forms = [quote(token), quote(token, safe=""), b64encode(token.encode()).decode()]
    service.respond = lambda _: (200, {"next": [f"/a?t={form}" for form in forms]})
    upstream = Upstream(boto3.Session("DEVELOPER", "made-up"), {"TOKEN": token})
    recording = Recorder(Reach(http=service.url), {}, upstream, Rulebook((), telltales([token])), False)
    assert json.loads(recording.answer(http(f"{service.url}/a")).body) == {"next": ["/a?t=[masked]"] * 3}


def test_a_short_part_of_a_nested_secret_keeps_its_place_and_is_masked_once_sent(service):
    service.respond = lambda seen: (200, {"caller": seen.headers["shop"], "place": "north"})
    login = json.dumps({"api": {"shop": "Zq7xK2m"}, "regions": ["north"]})
    upstream = Upstream(boto3.Session("DEVELOPER", "made-up"), {"LOGIN": login})
    recording = Recorder(Reach(http=service.url), {}, upstream, Rulebook((), telltales([login])), False)
    parts = json.loads(json.loads(recording.secret("LOGIN", "desk/login").body)["SecretString"])
    answer = recording.answer(http(f"{service.url}/a", Shop=parts["api"]["shop"]))
    assert (service.seen[0].headers["shop"], len(parts["regions"])) == ("Zq7xK2m", 1)
    assert json.loads(answer.body) == {"caller": "[masked]", "place": "north"}


def test_a_short_part_that_is_named_as_a_credential_is_masked_on_aws_too():
    rules = Rulebook((), telltales([json.dumps({"db": {"shop_key": "Zq7xK2m", "engine": "mysql"}})]))
    assert rules.conceal("Zq7xK2m on mysql") == "[masked] on mysql"


def test_a_json_secret_is_recorded_as_its_keys_and_each_part_reaches_the_service(service):
    service.respond = lambda _: (200, {})
    upstream = Upstream(
        boto3.Session("DEVELOPER", "made-up"), {"LOGIN": json.dumps({"key": TOKEN, "pin": 4471})}
    )
    recording = Recorder(Reach(http=service.url), {}, upstream, RULES, False)
    answer = recording.secret("LOGIN", "desk/login")
    parts = json.loads(json.loads(answer.body)["SecretString"])
    recording.answer(http(f"{service.url}/a", Key=parts["key"], Pin=parts["pin"]))
    assert (service.seen[0].headers["key"], service.seen[0].headers["pin"]) == (TOKEN, "4471")
    assert not any(word in str(saved(recording).values()) for word in (TOKEN, "4471"))
    assert Reads(Reach(), saved(recording)).secret("LOGIN", "desk/login") == answer


def test_a_password_of_any_length_is_masked_and_a_flag_is_no_part_of_a_secret():
    rules = Rulebook((), telltales([json.dumps({"password": "x9z", "auth": True, "key": None})]))
    assert rules.conceal("x9z is true, not null") == "[masked] is true, not null"
