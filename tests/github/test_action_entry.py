"""An action from its inputs to its outputs, in this process."""

import pytest

from tests.rig.act import merge_commit
from tests.support.repos import AgentRepo


@pytest.fixture
def check(tmp_path, run_action):
    """platform-check after actions/checkout with its defaults: one commit, and no branch."""

    def check(repo):
        clone, commit = AgentRepo(tmp_path / "workspace", repo.keys), merge_commit(repo)
        repo.git("init", str(clone.root))
        clone.git("remote", "add", "origin", repo.root.as_uri())
        clone.git("fetch", "--depth=1", "origin", commit)
        outcome = run_action("platform-check", clone.root, commit)
        assert "extraheader" not in clone.read(".git/config")
        return outcome

    return check


@pytest.mark.parametrize(("is_ruled", "code", "verdict"), [(True, 0, "GREEN"), (False, 1, "RED")])
def test_a_shallow_checkout_is_judged_like_a_whole_one(check, ruled, is_ruled, code, verdict):
    ruled.git("switch", "--create", "change")
    ruled.append("prompt.txt", "Be brief.\n")
    ruled.rule_and_commit() if is_ruled else ruled.commit()

    got, outputs = check(ruled)

    assert (got, outputs["verdict"], outputs["eval_can_run"]) == (code, verdict, "true")
    assert (outputs["stage"], outputs["recovery_only"]) == ("eval", "false")


def test_a_file_s_name_cannot_give_the_runner_a_command(check, ruled, capsys):
    ruled.git("switch", "--create", "change")
    ruled.write("goldens/x\n::add-mask::a ##[error]b.yaml", "id: [")
    ruled.commit()

    assert check(ruled)[0] == 1

    log = "".join(capsys.readouterr())
    assert "add-mask" in log
    assert "##[" not in log
    assert {line.split()[0] for line in log.splitlines() if line.lstrip().startswith("::")} == {"::error"}
