from datetime import timedelta

import pytest
import yaml

from keel_actions.cli.options import today
from keel_actions.core.findings import KeelError
from keel_actions.fleet.edits import with_values
from tests.support.fleet import branch_off, conclusions

OLD, NEW = "anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic.claude-sonnet-4-5-20250929-v1:0"
BRANCH = "keel/upgrade"


def guardrails(newest):
    until = str(today() + timedelta(60))
    return [
        {"id": "keelbaseline", "version": str(each), "until": until if each < newest else None}
        for each in range(1, newest + 1)
    ]


def models(days, profile=f"us.{NEW}"):
    old = {"id": OLD, "regions": "us-east-1", "profiles": f"us.{OLD}", "successor": NEW}
    return [
        {**old, "end_of_life": str(today() + timedelta(days))},
        {"id": NEW, "regions": "us-east-1", "profiles": profile},
    ]


def manifest(hosted):
    return yaml.safe_load(hosted.read(BRANCH, "manifest.yaml"))


def test_upgrades_share_one_pull_request_that_keeps_the_teams_commits(org, hosted, repo):
    main = hosted.tip()
    org.edit(models=models(91))
    assert org.fleet("upgrade").ok().json["changed"] == 0

    org.edit(guardrails=guardrails(2))
    assert org.fleet("upgrade", "--dry-run").ok().json["changed"] == 2
    assert org.github.writes == []
    org.github.troubles = {"pulls/create": ["lost reply"]}
    org.fleet("upgrade").ok()
    (pull,) = hosted.pulls
    assert hosted.read(BRANCH, "manifest.yaml") == repo.read("manifest.yaml").replace('"1"', '"2"').strip()
    org.fleet("upgrade").ok()
    assert org.github.writes == []

    org.edit(models=models(90))
    org.own.git("tag", "v2", "main")
    org.fleet("upgrade").ok()
    assert manifest(hosted)["model"] == {"id": NEW, "region": "us-east-1", "profile": f"us.{NEW}"}
    assert "agent.yml@v2" in hosted.read(BRANCH, ".github/workflows/keel.yml")
    assert pull["title"] == f"Move the platform to v2, the guardrail to version 2 and the model to {NEW}"
    assert hosted.tip(f"{BRANCH}^") == main

    org.fleet("sweep").ok()
    assert conclusions(hosted, pull["sha"]) == {"platform-check": "failure"}
    repo.git("fetch", "--quiet", hosted.folder, BRANCH)
    ruled = branch_off(repo, "ruling", "FETCH_HEAD").rule_and_commit()
    hosted.take(repo, BRANCH)
    org.fleet("sweep").ok()
    assert conclusions(hosted, ruled) == {"platform-check": "success"}

    org.edit(guardrails=guardrails(3))
    org.fleet("upgrade").ok()
    assert (manifest(hosted)["guardrail"]["version"], hosted.tip(f"{BRANCH}^")) == ("3", ruled)
    assert (len(hosted.pulls), hosted.tip()) == (1, main)

    hosted.merge(pull, bypassing=True)
    org.fleet("upgrade").ok()
    assert org.github.writes == []
    org.edit(guardrails=guardrails(4))
    org.fleet("upgrade").ok()
    assert (len(hosted.open_pulls), hosted.tip(f"{BRANCH}^")) == (1, hosted.tip())


def test_a_retirement_comes_alone_is_withdrawn_and_is_not_forced_on_a_team(org, hosted):
    org.file(repository_id=hosted.id, retire=True)
    org.edit(guardrails=guardrails(2))
    org.fleet("upgrade").ok()
    assert (manifest(hosted)["rollout"], manifest(hosted)["guardrail"]["version"]) == ("retired", "1")

    org.file(repository_id=hosted.id)
    org.edit(guardrails=guardrails(1))
    org.fleet("upgrade").ok()
    assert hosted.open_pulls == []

    org.file(repository_id=hosted.id, retire=True)
    org.fleet("upgrade").ok()
    (pull,) = hosted.open_pulls
    pull["state"] = "closed"
    assert "#2 was closed unmerged" in org.fleet("upgrade").ok().json["notes"][0]
    assert org.github.writes == []


def test_a_successor_that_would_send_requests_elsewhere_is_not_proposed(org, hosted):
    org.edit(models=models(10, profile=f"global.{NEW}"), guardrails=guardrails(2))
    assert org.fleet("upgrade").codes == {"upgrade-stuck"}
    assert (manifest(hosted)["model"]["id"], manifest(hosted)["guardrail"]["version"]) == (OLD, "2")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# é\nname: a\nmodel:\n  id: x # pin\n",
            "# é\nname: a\nrollout: retired\nmodel:\n  id: b.c:0 # pin\n",
        ),
        (
            "\ufeffname: a\r\nmodel: {id: 'x'}\r\n",
            "\ufeffname: a\r\nrollout: retired\r\nmodel: {id: b.c:0}\r\n",
        ),
        ('{"rollout": "x",\n\t"model": {"id": "x"}}', '{"rollout": retired,\n\t"model": {"id": b.c:0}}'),
        (
            "---\n  rollout:\n  model: {id: x}\n  seats: {product: @a}",
            "---\n  rollout: retired\n  model: {id: b.c:0}\n  seats: {product: @a}",
        ),
    ],
)
def test_an_edit_keeps_every_other_byte(before, after):
    values = {("rollout",): "retired", ("model", "id"): "b.c:0"}
    assert with_values("manifest.yaml", before.encode(), values).decode() == after


def test_an_edit_that_an_anchor_would_spread_is_refused():
    with pytest.raises(KeelError, match="anchors"):
        with_values(
            "manifest.yaml", b'version: &v "1"\nguardrail: {version: *v}\n', {("guardrail", "version"): "2"}
        )


def test_nothing_is_proposed_where_nobody_could_rule(org, example):
    hosted = org.adopt(example)
    org.file(repository_id=hosted.id, retire=True)
    assert "no seats" in " ".join(org.fleet("upgrade").ok().json["notes"])
    assert hosted.pulls == []
