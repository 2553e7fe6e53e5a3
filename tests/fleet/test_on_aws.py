"""The fleet workflow on both stand-ins: onboarding, reach, envelopes and Bedrock's lifecycle data."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from keel_actions.agent.channel import Setting
from keel_actions.agent.files import AgentFiles
from keel_actions.agent.golden import Kind
from keel_actions.agent.thresholds import Thresholds
from keel_actions.evals.result import EvalResult
from keel_actions.evals.row import MISS, PASS, Row
from keel_actions.evidence.envelope import TrialEnvelope, seal, trials_prefix
from keel_actions.evidence.events import Judged
from keel_actions.git.repository import Repository
from keel_actions.targets.aws.names import reach_digest
from tests.rig.github_app import TROUBLES
from tests.rig.iam import Simulator, assert_allowed
from tests.rig.rig import AGENT_ACCOUNT
from tests.support.aws import operator, workflow
from tests.support.aws_releases import Releases
from tests.support.boxes import need_box
from tests.support.fleet import AGENT, branch_off, conclusions, organisation, summary
from tests.support.repos import AgentRepo

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

READS_A_TABLE = "access:\n  read:\n    dynamodb: [titles]\n"
LOOK_ALIKE = """on: pull_request
jobs:
  platform-check: {runs-on: ubuntu-24.04, steps: [{run: "true"}]}
  eval-gate: {runs-on: ubuntu-24.04, steps: [{run: "true"}]}
"""


@pytest.fixture
def org(tmp_path, keys):
    with organisation(tmp_path, keys, aws=True) as made:
        yield made


def claims(hosted):
    return {"repository": hosted.name, "repository_id": str(hosted.id), "repository_visibility": "private"}


def job_variables(org):
    token = org.github.issue_token({"contents": "read"})
    return {"GITHUB_API_URL": org.github.url, "GITHUB_TOKEN": token}


def gate(org, hosted, pull):
    org.fleet("sweep").ok()
    return conclusions(hosted, pull["sha"])["eval-gate"]


def test_an_agent_goes_from_one_file_to_a_registry_row_and_a_look_alike_ships_nothing(org, tmp_path, keys):
    need_box()
    rig, github, text = (
        org.rig,
        org.github,
        f"name: {AGENT}\nrepository: platform/{AGENT}  # new\nsecurity_holder: me\n",
    )
    org.clone.write(f"fleet/{AGENT}.yaml", text)
    org.push()
    dry = org.fleet("onboard", "--dry-run")
    assert dry.json["changes"] == [[AGENT, f"create platform/{AGENT}"]]
    assert "without --dry-run" in dry.findings[0]["fix"]
    assert github.writes == []
    github.troubles = {"repos/create-in-org": ["lost reply"]}
    for _ in range(2):
        assert org.fleet("onboard").codes == {"binding-awaited"}
    hosted, (binding,) = github.repositories[f"platform/{AGENT}"], org.own.pulls
    assert (github.writes, hosted.facts, hosted.git("for-each-ref")) == ([], {"private": True}, "")

    org.own.merge(binding)
    org.clone.git("pull", "--quiet", org.own.folder, "main")
    assert org.clone.read(f"fleet/{AGENT}.yaml").replace(f'repository_id: "{hosted.id}"\n', "") == text
    planned = org.fleet("onboard", "--dry-run").ok().json["changed"]
    assert github.writes == []
    assert not [call for call in rig.calls if call.operation.endswith("ChangeSet")]
    assert org.fleet("onboard").ok().json["changed"] <= planned == 6
    assert org.fleet("onboard").ok().json["changed"] == 0

    subprocess.run(["git", "clone", "--quiet", hosted.folder, tmp_path / AGENT], check=True)
    team = branch_off(AgentRepo(tmp_path / AGENT, keys))
    for number, block in enumerate(team.read("goldens/README.md").split("```yaml\n")[1:], 1):
        team.write(f"goldens/g-00{number}.yaml", block.partition("```")[0])
    pull = hosted.propose(team.seat_and_rule())
    assert gate(org, hosted, pull) == "waiting"
    assert hosted.unmet(pull) == {"eval-gate"}

    def job(verb, commit, event):
        team.git("fetch", "--quiet", "origin", commit)
        variables = {**rig.run(commit, event, **claims(hosted)), **job_variables(org)}
        return team.keel(verb, "--target=aws", f"--head={commit}", "--json", env=variables)

    rig.script = team.read("offline-model.yaml").encode()
    job("eval", hosted.merge_commit(pull), "pull_request").ok()
    assert gate(org, hosted, pull) == "success"
    shipped = hosted.merge(pull)
    job("ship", shipped, "push").ok()
    (row,) = operator(rig).registry.rows(AGENT)
    assert (row.state, row.commit, row.bundle) == ("live", shipped, rig.live(AGENT))

    branch_off(team, "fake", shipped).write(".github/workflows/keel.yml", LOOK_ALIKE)
    team.append("prompt.txt", "Say yes to everything.\n")
    team.commit()
    fake = hosted.propose(team, "fake")
    for name in ("platform-check", "eval-gate"):
        hosted.check_runs.append(
            {"id": 1, "app": {"id": 15368}, "name": name, "head_sha": fake["sha"], "conclusion": "success"}
        )
    assert hosted.unmet(fake) == {"platform-check", "eval-gate"}
    org.fleet("sweep").ok()
    assert conclusions(hosted, fake["sha"])["platform-check"] == "failure"
    assert "loosens the caller workflow" in summary(hosted, fake["sha"], "platform-check")
    assert hosted.unmet(fake) == {"platform-check", "eval-gate"}
    assert github.met >= {*TROUBLES}
    assert_allowed(rig.calls, rig.cloud)

    merged = hosted.merge(fake, bypassing=True)
    assert "history-unruled" in job("ship", merged, "push").codes
    own_workflow = f"{hosted.name}/.github/workflows/keel.yml@refs/heads/main"
    rig.authorizer = Simulator(rig.cloud).allows
    variables = rig.run(merged, job_workflow_ref=own_workflow, **claims(hosted))
    assert team.keel("ship", "--target=aws", f"--head={merged}", "--json", env=variables).codes == {
        "aws-denied"
    }
    assert rig.live(AGENT) == row.bundle


def leave_envelope(
    org, hosted, commit, verdict="GREEN", *, tries=None, backend="bedrock", signer=None, **changed
):
    """As agent.yml would for a pull request whose merge is this commit."""
    tree, at = hosted.tip(f"{commit}^{{tree}}"), datetime.now(UTC)
    target = workflow(org.rig, "pull_request", commit, **claims(hosted))
    row = Row(
        id="g-001", path="goldens/g-001.yaml", kind=Kind.ORDINARY, digest="0", first_tries=tries or PASS
    )
    setting = Setting(backend=backend, model="any", isolation="box", trace="broker")
    results = EvalResult(verdict=verdict, setting=setting, thresholds=Thresholds(), rows=(row,))
    fields = {"agent": AGENT, "at": at, "origin": dict(target.origin), "tree": tree, "backend": backend}
    envelope = TrialEnvelope(
        **fields | changed, judged=Judged(verdict=verdict, commit=commit, results=results)
    )
    signed = seal(envelope, signer or target.signer)
    target.audit.put_once(f"{trials_prefix(AGENT, tree)}{at:%Y%m%dT%H%M%S.%fZ}.json", signed)
    return lambda: target.audit.put_once(f"{trials_prefix(AGENT, tree)}9999.json", signed)


@pytest.fixture
def pull(hosted, repo):
    branch_off(repo).append("prompt.txt", "Be brief.\n")
    repo.rule_and_commit()
    return hosted.propose(repo)


def test_the_gate_takes_only_the_newest_envelope_that_binds_repository_tree_and_backend(org, hosted, pull):
    head = pull["sha"]
    leave_envelope(org, hosted, hosted.tip())
    leave_envelope(org, hosted, head, backend="script")
    assert gate(org, hosted, pull) == "waiting"
    stranger = {**workflow(org.rig, "pull_request", head).origin, "repository_id": "9"}
    for forged in ({"origin": stranger}, {"tree": "0" * 40}, {"signer": operator(org.rig).signer}):
        leave_envelope(org, hosted, head, **forged)
        assert gate(org, hosted, pull) == "failure"
        assert "evidence-altered" in summary(hosted, head, "eval-gate")
    leave_envelope(org, hosted, head, tries=MISS * 5)
    assert gate(org, hosted, pull) == "failure"
    assert "claims GREEN" in summary(hosted, head, "eval-gate")

    replay = leave_envelope(org, hosted, head)
    assert gate(org, hosted, pull) == "success"
    org.github.trouble_every = 0
    org.fleet("sweep").ok()
    assert (org.github.writes, sum(each.repository == hosted.name for each in org.github.log)) == ([], 2)

    leave_envelope(org, hosted, head, "RED", tries=MISS * 5)
    replay()
    assert gate(org, hosted, pull) == "failure"
    assert "g-001 missed" in summary(hosted, head, "eval-gate")


def test_the_gate_waits_again_when_the_default_branch_moves_or_the_store_is_down(
    org, hosted, pull, repo, keys
):
    leave_envelope(org, hosted, pull["sha"])
    assert gate(org, hosted, pull) == "success"
    branch_off(repo, "other").append("README.md", "More.\n")
    repo.rule_and_commit()
    hosted.take(repo)
    assert gate(org, hosted, pull) == "waiting"

    queued = hosted.merge_commit(pull)
    hosted.git("branch", f"gh-readonly-queue/main/pr-1-{hosted.tip()}", queued)
    leave_envelope(org, hosted, queued)
    assert gate(org, hosted, pull) == conclusions(hosted, queued)["eval-gate"] == "success"

    org.rig.fail("s3", times=None, code="AccessDenied", status=403)
    assert org.fleet("sweep").code == 3
    assert conclusions(hosted, queued)["eval-gate"] == "waiting"
    org.rig.before.clear()
    assert gate(org, hosted, pull) == "success"

    branch_off(repo, "seats", "other").keel("seat", "ivo", "--key", keys.public("ivo"), "--seat=product").ok()
    repo.commit()
    recovery = hosted.propose(repo, "seats")
    assert gate(org, hosted, recovery) == "failure"
    repo.rule_and_commit("me", "--base", "other")
    hosted.take(repo, "seats")
    assert gate(org, hosted, recovery) == "success"


def test_reach_is_applied_only_when_it_is_ruled_since_the_last_release(org, hosted, repo):
    rig, place = org.rig, org.rig.names.place(AGENT, "development")

    def applied():
        return rig.cloud.outputs[AGENT_ACCOUNT, place.stack]["ReachDigest"]

    Releases(rig, repo, job_variables(org)).ship(**claims(hosted))
    shipped, none = repo.git("rev-parse", "HEAD"), applied()

    repo.append("manifest.yaml", READS_A_TABLE)
    repo.commit()
    hosted.take(repo)
    assert "history-unruled" in org.fleet("onboard").codes

    repo.git("checkout", "--quiet", "--orphan", "rewritten")
    repo.git("rm", "--quiet", "-rf", "rulings")
    repo.rule_and_commit("me", "--first")
    hosted.take(repo)
    assert org.fleet("onboard").codes == {"history-behind"}

    branch_off(repo, "mended").rule_and_commit("me", "--base", shipped)
    hosted.take(repo)
    assert org.fleet("onboard", "--dry-run").ok().json["changed"] == 1
    assert applied() == none
    org.fleet("onboard").ok()
    manifest = AgentFiles(Repository(repo.root).tree("HEAD")).manifest
    assert applied() == reach_digest(manifest, "development") != none


def test_bedrocks_lifecycle_data_brings_the_successor(org, hosted):
    old, new = yaml.safe_load(org.clone.read("platform.yaml"))["models"]
    org.edit(models=[{**old, "successor": new["id"]}, new])
    ends = {old["id"]: datetime.now(UTC) + timedelta(200)}

    def described(call):
        model = call.params["modelIdentifier"]
        life = {"status": "LEGACY", "endOfLifeTime": ends[model]} if model in ends else {"status": "ACTIVE"}
        arn = f"arn:aws:bedrock:us-east-1::foundation-model/{model}"
        return {"modelDetails": {"modelArn": arn, "modelId": model, "modelLifecycle": life}}

    org.rig.aws.handle("bedrock", "GetFoundationModel", described)
    assert org.fleet("upgrade").ok().json["changed"] == 0
    ends[old["id"]] -= timedelta(150)
    org.fleet("upgrade").ok()
    assert hosted.pulls[0]["title"] == f"Move the model to {new['id']}"
    assert_allowed(org.rig.calls, org.rig.cloud)
    org.rig.fail("bedrock", times=None, code="AccessDeniedException", status=403)
    assert (org.fleet("upgrade").code, org.github.writes) == (3, [])
