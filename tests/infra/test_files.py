"""`keel platform init`, and the inventory."""

import shutil

import pytest

from keel_actions.core.findings import KeelError
from keel_actions.fleet.inventory import load_fleet
from keel_actions.policy.platform import load_platform
from tests.support.cli import ROOT, keel

DESK = "name: desk\nrepository: acme/desk\nrepository_id: 42\nsecurity_holder: '@Lena'\n"
CALLER = "template-repo/.github/workflows/keel.yml"


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "template-repo", tmp_path / "template-repo")
    shutil.copy(ROOT / "platform.yaml", tmp_path)
    return tmp_path


def init(root, *arguments):
    return keel("platform", "init", "--repo", *arguments, "--json", cwd=root)


def comments(root):
    return [line for line in (root / "platform.yaml").read_text().splitlines() if line.startswith("#")]


def test_init_points_the_copy_at_the_organisation(copy):
    init(copy / "template-repo", "acme/agents", "--stage", "check").ok()
    platform = load_platform(copy / "platform.yaml")
    assert (platform.repository, platform.stage) == ("acme/agents", "check")
    assert "uses: acme/agents/.github/workflows/agent.yml@v1" in (copy / CALLER).read_text()
    assert comments(copy) == comments(ROOT)


def test_a_second_init_keeps_the_stage_and_follows_a_rename(copy):
    init(copy, "acme/agents", "--stage", "ship").ok()
    assert init(copy, "acme/agents").ok().json["changed"] == []
    init(copy, "acme/keel").ok()
    assert load_platform(copy / "platform.yaml").stage == "ship"
    assert "uses: acme/keel/" in (copy / CALLER).read_text()


@pytest.mark.parametrize("name", ["acme", "https://example.com/acme/keel", "acme/keel.git", "acme/ke el"])
def test_init_refuses_what_is_no_repository_and_changes_nothing(copy, name):
    assert init(copy, name).code == 2
    assert (copy / "platform.yaml").read_bytes() == (ROOT / "platform.yaml").read_bytes()


def test_init_runs_only_in_a_copy_of_the_platform(tmp_path):
    assert init(tmp_path, "acme/keel").code == 2


def fleet_of(root, files):
    (root / "fleet").mkdir()
    for name, text in files.items():
        (root / "fleet" / name).write_text(text)
    return load_fleet(root)


def test_the_inventory_reads_files_as_people_type_them(tmp_path):
    desk = fleet_of(tmp_path, {"desk.yml": f"{DESK}environments: staging\n", "README.md": "Agents"})["desk"]
    assert (desk.repository_id, desk.security_holder, desk.environments) == ("42", "lena", ("staging",))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"other.yaml": DESK}, "enrols desk"),
        ({"desk.yaml": DESK, "desk.yml": DESK}, "name desk is also in"),
        ({"desk.yaml": DESK, "shop.yaml": DESK.replace("desk", "shop")}, "repository id 42 is also in"),
        ({"desk.yaml": DESK.replace("42", "'*'")}, "repository_id cannot be"),
        ({"desk.yaml": f"{DESK}default_branch: 'ma*'\n"}, "default_branch cannot be"),
    ],
)
def test_the_inventory_binds_one_name_to_one_repository(tmp_path, files, cause):
    with pytest.raises(KeelError, match=cause):
        fleet_of(tmp_path, files)
