import re

import pytest
import yaml

from keel_actions.agent.files import AgentFiles
from keel_actions.git.repository import Repository
from tests.support.cli import ROOT, keel
from tests.support.repos import AgentRepo


def files_of(root):
    return AgentFiles(Repository(root).working_tree())


def contents(root):
    return {
        path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".git" not in path.parts
    }


def test_the_template_lacks_only_seats_and_goldens_and_its_sample_goldens_pass(tmp_path, keys):
    repo = AgentRepo.init(tmp_path / "My Desk_2", keys)
    assert (repo.git("branch", "--show-current"), repo.git("status", "--porcelain")) == ("main", "")
    assert files_of(repo.root).manifest.name == "my-desk-2"
    first, second = repo.keel("check", "--json").findings
    assert "keel seat" in first["fix"] + second["fix"]
    assert "trap" in first["message"] + second["message"]

    for number, golden in enumerate(re.findall(r"```yaml\n(.*?)```", repo.read("goldens/README.md"), re.S)):
        repo.write(f"goldens/{number}.yaml", golden)
    assert repo.keel("eval", "--json").ok().json["passed"] == 2


def test_it_needs_no_git_identity_and_ignores_a_personal_ignore_list(tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.delenv(f"GIT_{role}_NAME")
        monkeypatch.delenv(f"GIT_{role}_EMAIL")
    (tmp_path / "ignore").write_text("*.csv\n")
    config = tmp_path / "config"
    config.write_text(f"[user]\nuseConfigOnly = true\n[core]\nexcludesFile = {tmp_path / 'ignore'}\n")
    keel("init", "a", cwd=tmp_path, env={"GIT_CONFIG_GLOBAL": str(config)}).ok()
    assert "data/windows.csv" in Repository(tmp_path / "a").tree("main").entries


def test_it_takes_the_organisations_repository_and_pins(tmp_path):
    policy = yaml.safe_load((ROOT / "platform.yaml").read_text()) | {
        "repository": "acme/agents",
        "models": [{"id": "amazon.nova-pro-v1:0", "regions": ["eu-west-1"]}],
        "guardrails": [{"id": "old", "version": 1, "until": "2027-01-01"}, {"id": "abc123", "version": 7}],
    }
    (tmp_path / "platform.yaml").write_text(yaml.safe_dump(policy))
    keel("init", "a", "--name", "desk", "--platform", "platform.yaml", cwd=tmp_path).ok()
    manifest = files_of(tmp_path / "a").manifest
    assert (manifest.name, manifest.model.invoked_id) == ("desk", "amazon.nova-pro-v1:0")
    assert (manifest.model.region, manifest.guardrail.id, manifest.guardrail.version) == (
        "eu-west-1",
        "abc123",
        "7",
    )
    assert "uses: acme/agents/.github/" in (tmp_path / "a/.github/workflows/keel.yml").read_text()


@pytest.mark.parametrize("name", ["true", "null"])
def test_a_name_that_yaml_reads_as_another_type_stays_a_name(tmp_path, name):
    keel("init", name, cwd=tmp_path).ok()
    assert files_of(tmp_path / name).manifest.name == name


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["full"], "--adopt"),
        (["full/notes"], "is a file"),
        (["a", "--name", "My Desk"], "--name my-desk"),
        (["a", "--example", "../tests"], "rights-desk"),
        ([], "keel init DIR"),
        (["--adopt"], "not in a git repository"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(tmp_path, arguments, said):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/notes").write_text("Mine")
    outcome = keel("init", *arguments, cwd=tmp_path)
    assert outcome.code == 2
    assert said in outcome.out
    assert contents(tmp_path) == {tmp_path / "full/notes": b"Mine"}


def test_a_commit_that_fails_leaves_no_half_made_repository(tmp_path):
    assert keel("init", "a", cwd=tmp_path, env={"GIT_AUTHOR_DATE": "never"}).code == 3
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def existing(tmp_path, keys):
    repo = AgentRepo(tmp_path, keys)
    repo.git("init", "--initial-branch", "trunk")
    return repo


def test_a_fresh_empty_clone_may_be_filled(existing):
    existing.keel("init", ".").ok()
    assert existing.git("ls-tree", "--name-only", "main", "manifest.yaml") == "manifest.yaml"


def test_adopting_adds_only_what_is_missing_and_says_what_is_left(existing):
    existing.write("src/desk/app.py", "@app.entrypoint\nasync def go(payload): ...\ndef ask(q): ...")
    existing.write("broken.py", "def (")
    for path, text in {".gitignore": "rules/\n", "requirements.txt": "boto3\n", "thresholds.yml": ""}.items():
        existing.write(path, text)
    head, before = existing.commit(), contents(existing.root)

    report = existing.keel("init", "--adopt", "--json").ok().json

    after = contents(existing.root)
    assert after.items() >= before.items()
    assert {existing.root / path for path in report["added"]} == after.keys() - before.keys()
    assert not {"agent.py", "prompt.txt", "thresholds.yaml"} & set(report["added"])
    assert existing.git("rev-parse", "HEAD") == head
    assert files_of(existing.root).manifest.entrypoint == "desk.app:go"
    assert 'branches: ["trunk"]' in existing.read(".github/workflows/keel.yml")
    left = "\n".join(report["left_to_do"])
    assert all(step in left for step in ("keel seat", "keel lock", "Git ignores rules/rules.yaml"))
    assert existing.keel("init", "--adopt", "--json").json["added"] == []


def test_adopting_does_not_guess_between_two_entrypoints(existing):
    existing.write("a.py", "def ask(q): ...\ndef handler(event, context): ...")
    assert "perhaps a:ask or a:handler" in existing.keel("init", "--adopt").ok().out


def test_a_virtual_environment_is_no_part_of_a_change(ruled):
    ruled.write("venv/pyvenv.cfg", "home = /usr/bin\n")
    ruled.keel("check").ok()
