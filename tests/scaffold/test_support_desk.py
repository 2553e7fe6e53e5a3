"""The steps of docs/adopt.md, taken with a LangGraph agent."""

import json
from contextlib import closing

import pytest

from keel_actions.scaffold.template import example_files
from tests.rig.act import Act
from tests.rig.github import REPOSITORY, GitHub
from tests.rig.rig import AGENT_ACCOUNT, Rig
from tests.support.harness import serving
from tests.support.repos import AgentRepo

EXAMPLE = example_files("support-desk")
FIXTURES = {path: data for path, data in EXAMPLE.items() if path.startswith("data/fixtures/")}
THE_TEAMS_OWN = ("support_desk/", "README.md", "requirements.txt")
CARRIER, TOKEN = "https://carrier.example.com", "made-up-carrier-token"
ORDERS = [
    {
        "order_id": "A-1001",
        "item": "wool blanket",
        "status": "shipped",
        "parcel_id": "P-71",
        "final_sale": True,
    },
    {"order_id": "A-1002", "item": "tea set", "status": "shipped", "parcel_id": "P-72", "final_sale": False},
]
PARCELS = {
    "P-71": {"state": "delivered", "place": "Leeds"},
    "P-72": {"state": "held at customs", "place": "Calais"},
}


def carrier_api(seen):
    if seen.headers.get("authorization") != f"Bearer {TOKEN}":
        return 401, {"message": "Who are you?"}
    return 200, PARCELS[seen.path.removeprefix("/v1/parcels/")], {"Content-Type": "application/json"}


@pytest.fixture
def carrier():
    # In the box, 127.0.0.1 is the box itself.
    with serving(carrier_api, "127.0.0.2") as server:
        yield server


@pytest.fixture
def rig(tmp_path, carrier):
    api = {"service": "com.example.carrier", "hosts": ["127.0.0.2"], "port": carrier.server_port}
    endpoints = {"dynamodb": {}, "secretsmanager": {}, "carrier": api}
    with Rig(tmp_path / "rig", platform={"aws": {"endpoints": endpoints}}) as rig:
        rig.client("secretsmanager").create_secret(Name="support-desk/carrier-token", SecretString=TOKEN)
        tables = rig.client("dynamodb")
        tables.create_table(
            TableName="orders",
            KeySchema=[{"AttributeName": "order_id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "order_id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        for order in ORDERS:
            item = {
                name: {"BOOL" if isinstance(value, bool) else "S": value} for name, value in order.items()
            }
            tables.put_item(TableName="orders", Item=item)
        yield rig


def adopted(root, keys, carrier_url):
    repo = AgentRepo(root, keys)
    for path in (path for path in EXAMPLE if path.startswith(THE_TEAMS_OWN)):
        repo.write(path, EXAMPLE[path])
    repo.write(".gitignore", ".keel/\n")
    repo.git("init", "--initial-branch", "main")
    repo.commit("The agent as its team wrote it")
    repo.git("switch", "--create", "adopt")
    repo.keel("init", "--adopt").ok()
    assert "entrypoint: support_desk.agent:answer" in repo.read("manifest.yaml")
    for path in EXAMPLE.keys() - FIXTURES.keys():
        repo.write(path, EXAMPLE[path].replace(CARRIER.encode(), carrier_url.encode()))
    return repo


def test_it_goes_from_adoption_through_a_pull_request_to_live(tmp_path, keys, rig, carrier):
    repo = adopted(tmp_path / "support-desk", keys, carrier.url)

    developer = rig.variables_for(f"arn:aws:iam::{AGENT_ACCOUNT}:role/developer")
    written = repo.keel("record", "--json", env=developer).ok().json["written"]
    recorded = [repo.read(path).replace(carrier.url, CARRIER).encode() for path in written]
    assert sorted(recorded) == sorted(FIXTURES.values())

    with closing(GitHub()) as github:
        github.add_writer("me", keys.public("me"))
        repo.seat_and_rule()
        act = Act(tmp_path / "act", groups=("release", "harness", "../examples/support-desk/requirements"))
        carrier.seen.clear()
        run = act.pull_request(repo, env=github.environ, servers=[github.url])
        assert run.jobs == {"platform-check": "success", "eval-gate": "success"}, run.log
        assert carrier.seen == []

        repo.git("switch", "main")
        repo.git("merge", "--no-ff", "adopt")
        repo.git("switch", "--create", "broken")
        repo.replace("support_desk/lookups.py", "return json.dumps(item,", "return json.dumps(None,")
        repo.rule_and_commit()
        run = act.pull_request(repo)
        assert run.jobs == {"platform-check": "success", "eval-gate": "failure"}, run.log
        assert "cannot find an order" in run.summaries["eval-gate"]

        repo.git("switch", "main")
        rig.enrol(repo.root)
        act.use_platform(rig.platform_file.read_text())
        job = rig.run(repo.git("rev-parse", "HEAD"), repository=REPOSITORY)
        identity = {name: value for name, value in job.items() if name.startswith("ACTIONS_")}
        run = act.push(repo, env={**identity, **github.environ}, servers=[rig.url, github.url])
        assert run.code == 0, run.log

    assert carrier.seen
    reply = rig.ask("support-desk", "development", "Where is order A-1002?")
    assert reply["answer"] == "Order A-1002 is held at customs in Calais."
    audit, bucket = rig.client("s3", rig.names.aws.audit_account), rig.names.evidence_bucket
    stored = [each["Key"] for each in audit.list_objects_v2(Bucket=bucket)["Contents"]]
    assert any(key.startswith("support-desk/runs/") for key in stored)
    assert not any(
        TOKEN.encode() in audit.get_object(Bucket=bucket, Key=key)["Body"].read() for key in stored
    )
    assert TOKEN not in run.log


def test_https_is_answered_in_the_box_and_a_missing_fixture_is_unmeasured(tmp_path, keys):
    repo = AgentRepo.init(tmp_path / "support-desk", keys, example="support-desk")
    (parcel,) = [
        path for path, data in FIXTURES.items() if json.loads(data)["request"]["resource"].endswith("P-72")
    ]
    repo.git("rm", parcel)
    missing = repo.keel("eval", "--json", "--concurrency", "1")
    assert (missing.json["verdict"], missing.json["passed"]) == ("UNMEASURED", 4)
    assert "keel record" in missing.out
    drafted = repo.keel("golden", "add", "Where is order A-1002?", "--json")
    assert "fixture-missing" in drafted.codes and "P-72" in drafted.out


def test_a_crash_names_its_line_and_a_question_that_the_script_lacks_records_nothing(tmp_path, keys):
    repo = AgentRepo.init(tmp_path / "support-desk", keys, example="support-desk")
    repo.replace("manifest.yaml", "secrets:\n  CARRIER_TOKEN: ", "  CARRIER_TOKEN: ")
    assert "has no line" in repo.keel("record", "What is the moon?").out
    repo.append("support_desk/agent.py", "\n\ndef answer(question):\n    return {}['shopkey']\n")
    line = repo.read("support_desk/agent.py").count("\n")
    assert f"support_desk/agent.py:{line}: KeyError" in repo.keel("eval").out
