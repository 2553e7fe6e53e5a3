import pytest

from keel_actions.github import hosted_runner
from keel_actions.github.hosted_runner import box_allowed

HOSTED = {"RUNNER_ENVIRONMENT": "github-hosted", "RUNNER_OS": "Linux"}
SYSCTL = "sysctl --write kernel.apparmor_restrict_unprivileged_userns"
INSTALL = "apt-get install --yes --no-install-recommends bubblewrap"


@pytest.fixture
def sudo(tmp_path, monkeypatch):
    """A new ubuntu-24.04 runner with stale package lists, whose sudo only takes notes."""
    log = tmp_path / "log"
    log.touch()
    script = f"""#!/bin/sh
        shift; echo "$*" >> {log}
        [ "$2" = update ] && : > {tmp_path}/updated
        [ "$2" != install ] || [ -e {tmp_path}/updated ]
    """
    (tmp_path / "sudo").write_text(script)
    (tmp_path / "sudo").chmod(0o755)
    restriction = tmp_path / hosted_runner.RESTRICTION.name
    restriction.write_text("1\n")
    monkeypatch.setattr(hosted_runner, "RESTRICTION", restriction)
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda: log.read_text().splitlines()


def test_a_hosted_runner_gets_the_box_and_its_restriction_back(sudo):
    with pytest.raises(RuntimeError), box_allowed(HOSTED):
        assert sudo() == [INSTALL, "apt-get update", INSTALL, f"{SYSCTL}=0"]
        raise RuntimeError
    assert sudo()[-1] == f"{SYSCTL}=1"


def test_any_other_runner_is_left_alone(sudo):
    with box_allowed({**HOSTED, "RUNNER_ENVIRONMENT": "self-hosted"}):
        assert sudo() == []
