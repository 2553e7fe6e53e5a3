import re

import pytest
import yaml

from keel_actions import __version__
from keel_actions.core.documents import dotted
from keel_actions.core.files import shipped
from keel_actions.core.tree import tree_of
from keel_actions.fleet.stewards import PolicyChange

FIRST = f"v{__version__}"
MORE_GUARDRAILS = [{"id": "keelbaseline", "version": "1"}, {"id": "other", "version": "1"}]


def stewards(keys, *logins):
    return [{"login": login, "key": keys.public(login).read_text().strip()} for login in logins]


def publish(org, *options):
    org.push()
    outcome = org.fleet("release", *options)
    org.clone.git("fetch", "--quiet", "--force", "--tags", org.own.folder)
    return outcome


def rule(org, login):
    return org.fleet("rule", "-m", "It is needed", "--key", org.clone.keys[login])


@pytest.fixture
def released(org, keys):
    org.edit(stewards=stewards(keys, "lena", "sam"))
    publish(org).ok()
    return org


def test_a_release_is_immutable_moves_the_major_tag_and_can_be_run_again(org):
    own = org.own
    assert org.fleet("release", "--dry-run").ok().json["version"] == FIRST
    assert org.github.writes == []
    org.github.troubles = {"repos/create-release": ["lost reply"], "git-receive-pack": ["server error"] * 3}
    assert org.fleet("release").code == 3
    assert own.git("tag") == FIRST
    org.fleet("release").ok()
    first = own.tip()
    assert (own.tip("v1"), own.releases[FIRST]["immutable"]) == (first, True)
    org.fleet("release").ok()
    assert org.github.writes == []

    org.edit(stage="eval")
    second = publish(org).ok().json["version"]
    assert second.rpartition(".")[2] == str(int(FIRST.rpartition(".")[2]) + 1)
    assert (own.tip(FIRST), own.tip(second), own.tip("v1")) == (first, own.tip(), own.tip())

    org.clone.git("checkout", "--quiet", first)
    assert org.fleet("release").codes == {"release-refused"}
    own.git("update-ref", "refs/heads/main", first)
    assert org.fleet("release").codes == {"release-refused"}
    assert org.github.writes == []


def test_a_loosening_takes_two_released_stewards_and_their_rulings_count_once(released):
    org, before = released, released.own.tip("v1")
    org.edit(guardrails=MORE_GUARDRAILS)
    assert "other:1" in rule(org, "lena").ok().err
    rule(org, "lena").ok()
    assert rule(org, "me").codes == {"not-seated"}
    (finding,) = publish(org).findings
    assert (finding["code"], org.own.tip("v1")) == ("stewards-missing", before)
    assert "Signed: lena." in finding["message"]
    assert "Ask sam" in finding["fix"]

    rule(org, "sam").ok()
    org.edit(guardrails=[*MORE_GUARDRAILS, {"id": "third", "version": "1"}])
    assert publish(org).codes == {"stewards-missing"}
    org.edit(guardrails=MORE_GUARDRAILS)
    version = publish(org).ok().json["version"]
    assert "It is needed" in org.own.releases[version]["body"]

    org.edit(guardrails=MORE_GUARDRAILS[:1])
    publish(org).ok()
    org.edit(guardrails=MORE_GUARDRAILS)
    for file in list((org.clone.root / "rulings").iterdir()):
        org.clone.write(f"rulings/copy-{file.name}", file.read_bytes())
    assert publish(org).codes == {"stewards-missing"}


def test_stewards_that_a_release_names_cannot_rule_on_it(released, keys, monkeypatch):
    released.edit(stewards=stewards(keys, "me", "ivo"))
    with monkeypatch.context() as patch:
        patch.setattr(PolicyChange, "_holds", lambda *_: True)
        rule(released, "me").ok()
        rule(released, "ivo").ok()
    assert publish(released).codes == {"stewards-missing"}


def test_the_first_stewards_rule_themselves_in_but_not_with_one_key(org, keys):
    publish(org).ok()
    org.edit(stewards=[{**stewards(keys, "lena")[0], "login": login} for login in ("lena", "sam")])
    rule(org, "lena").ok()
    assert publish(org).codes == {"stewards-missing"}
    org.edit(stewards=stewards(keys, "lena", "sam"))
    rule(org, "lena").ok()
    rule(org, "sam").ok()
    publish(org).ok()


def test_a_release_says_who_would_break_and_stops_for_them(released, repo):
    org = released
    org.adopt(repo)
    repo.replace("manifest.yaml", "keelbaseline", "homemade")
    repo.commit()
    org.adopt(repo, "ailing")
    org.file("gone", repository_id=9)
    org.edit(models=yaml.safe_load(org.clone.read("platform.yaml"))["models"][1:])
    found = {(each["code"], each["path"]) for each in publish(org).findings}
    assert found == {("release-breaks", "fleet/rights-desk.yaml"), ("repository-unseen", "fleet/gone.yaml")}
    assert org.github.writes == []
    notes = org.own.releases[publish(org, "--accept-breaks").ok().json["version"]]["body"]
    assert "| ailing | fails already |" in notes
    assert re.search(r"\| rights-desk \| would break \| .*manifest.yaml:7.* is not approved", notes)


def test_what_passed_the_released_code_counts_as_broken_by_the_new_code(org, repo):
    org.clone.write("keel_actions/__init__.py", "")
    org.clone.write("keel_actions/__main__.py", 'print(\'{"verdict": "GREEN"}\')')
    publish(org).ok()
    repo.replace("manifest.yaml", "keelbaseline", "homemade")
    repo.commit()
    org.adopt(repo)
    assert publish(org).codes == {"release-breaks"}


POLICY = yaml.safe_load(shipped("platform.yaml").read_text())
(MODEL, OTHER), (RULE,) = POLICY["models"], POLICY["rules"]
DATED = {**MODEL, "end_of_life": "2030-01-01"}


@pytest.mark.parametrize(
    ("key", "strict", "loose"),
    [
        ("stage", "ship", "eval"),
        ("environments", {"a": {"tier": "production"}}, {"a": {"tier": "staging"}}),
        ("environments", {}, {"a": {"tier": "staging"}}),
        ("models", [MODEL], [MODEL, OTHER]),
        ("models", [DATED], [MODEL]),
        ("models", [DATED], [MODEL, DATED]),
        ("models", [{**MODEL, "regions": "us-east-1"}], [MODEL]),
        ("guardrails", [{"id": "a", "version": "1", "until": "2030-01-01"}], [{"id": "a", "version": "1"}]),
        ("rules", [RULE], []),
        ("rules", [RULE], [{**RULE, "action": "mask"}]),
        ("baselines", {"severities": {"a": "high"}}, {}),
        ("end_of_life_warning_days", 90, 30),
    ],
)
def test_which_way_is_looser(key, strict, loose):
    trees = [
        tree_of({"platform.yaml": yaml.safe_dump({**POLICY, key: each}).encode()}) for each in (strict, loose)
    ]
    assert {step.where[0] for step in PolicyChange(*trees).loosened} == {key}
    assert PolicyChange(*trees[::-1]).loosened == []


def test_a_setting_with_no_known_direction_loosens_with_any_change():
    changed = {**POLICY, "backend": {"kind": "bedrock"}, "signing": {"publish_private_names": True}}
    change = PolicyChange(
        *(tree_of({"platform.yaml": yaml.safe_dump(each).encode()}) for each in (POLICY, changed))
    )
    assert [dotted(step.where) for step in change.loosened] == [
        "backend.kind",
        "signing.publish_private_names",
    ]
