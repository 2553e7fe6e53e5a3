"""Filling seats: `keel seat`, the first change, and stewards."""

import shutil

import pytest

from keel_actions.cli import holders
from tests.rig.github import GitHub
from tests.support.team import GONE, HOLDERS, MANIFEST, Team, found

HEAD = "name: a\nversion: 1\nmodel: {id: m, region: r}\nguardrail: {id: g, version: 1}\n"


@pytest.fixture
def fresh(tmp_path, keys):
    return Team.init(tmp_path / "fresh", keys, example="rights-desk")


def seat(team, login, *options, key=None):
    return team.keel("seat", login, "--key", team.keys.public(key or login), *options)


def test_a_bare_template_has_exactly_two_things_to_do(tmp_path, keys):
    checked = Team.init(tmp_path / "bare", keys).check()
    assert checked.code == 1
    assert [finding["code"] for finding in checked.findings] == ["seats-empty", "goldens-missing"]


def test_a_key_inside_the_repository_stays_out_of_the_commit(fresh):
    shutil.copy(fresh.keys["me"], fresh.root / "k")
    shutil.copy(fresh.keys.public("me"), fresh.root / "k.pub")
    assert ".git/info/exclude" in fresh.keel("seat", "me", "--key", "k.pub", "--all").ok().out
    fresh.keel("rule", "-m", "first", "--key", "k").ok()
    fresh.commit()
    assert fresh.git("ls-files", "k", "k.pub") == ""
    fresh.check("--base", "HEAD~", "--head", "HEAD").ok()
    fresh.git("add", "--force", "k")
    assert fresh.keel("rule", "-m", "again", "--key", "k", "--json").codes == {"private-key"}


def test_nobody_can_rule_a_private_key_in(team):
    team.write("deploy/key", team.keys["eve"].read_bytes())
    assert team.rule("eli", "--json").codes == {"private-key"}
    assert "private-key" in team.check().codes


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "seats:  # Who.\n  product:   # Ask.\n# End.\n",
            "seats:  # Who.\n  product: mara   # Ask.\n# End.\n",
        ),
        ("seats:\r\n    Product: @Ivo # Ask.\r\n", "seats:\r\n    Product: [ivo, mara] # Ask.\r\n"),
        (
            "seats:\n  product:\n  - ivo # Ask.\n# End.\n",
            "seats:\n  product:\n  - ivo # Ask.\n  - mara\n# End.\n",
        ),
        (
            "seats:\n   security: l\u00e9  # \u00e9\n".replace("l\u00e9", "li"),
            "seats:\n   security: li  # \u00e9\n   product: mara\n",
        ),
        ("seats: {}  # Who.\nenv:\n", "seats:  # Who.\n  product: mara\nenv:\n"),
        ("seats:", "seats:\n  product: mara"),
        ("seats: {security: li}\n", "seats: {security: li, product: mara}\n"),
        ("", "seats:\n  product: mara\n"),
    ],
)
def test_the_manifest_keeps_its_comments_and_layout(team, before, after):
    team.write(MANIFEST, "\ufeff---\n" + HEAD + before)
    seat(team, "@Mara", "--seat", "Product", key="mara").ok()
    assert (team.root / MANIFEST).read_bytes().decode() == "\ufeff---\n" + HEAD + after
    assert team.read("seats.keys").count("mara") == 1


def test_an_edit_that_would_reach_further_changes_nothing(team):
    text = HEAD + "seats:\n  product: &all [ivo]\n  security: *all\n"
    team.write(MANIFEST, text)
    assert seat(team, "eve", "--seat", "product").code == 1
    assert team.read(MANIFEST) == text and "eve" not in team.read("seats.keys")


def test_bad_arguments_are_wrong_usage(team):
    for arguments in (
        ["eve", "--key", team.keys["eve"], "--all"],
        ["eve", "--key", "README.md", "--all"],
        ["eve", "--key", "nowhere.pub", "--all"],
        ["eve", "--key", team.keys.public("eve")],
        ["eve", "--key", team.keys.public("eve"), "--seat", "boss"],
        ["e ve", "--key", team.keys.public("eve"), "--all"],
    ):
        assert team.keel("seat", *arguments).code == 2
    assert team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("line", ["* {}", "ivo cert-authority {}", "{}", "ivo ssh-ed25519 AAAAC3Nza"])
def test_a_line_of_keys_that_keel_would_not_follow_is_refused(team, line):
    team.append("seats.keys", line.format(team.keys.public("eve").read_text()))
    assert found(team.check(), "file-invalid")["line"] == 9


def test_a_key_limited_to_other_namespaces_does_not_rule(team):
    team.replace("seats.keys", "eli ", 'eli namespaces="git" ')
    assert "seat-keyless" in team.check().codes
    team.replace("seats.keys", '"git"', '"git,keel-*"')
    team.land("security", "product")
    team.append("prompt.txt", "Be brief.\n")
    team.rule_as("engineering")
    team.check().ok()


def test_in_the_first_change_each_seat_rules_on_all_that_it_owns(fresh):
    seat(fresh, "me", "--all").ok()
    seat(fresh, "mara", "--seat", "data-owner", "--replace").ok()
    fresh.rule().ok()
    assert fresh.check().json["awaited"] == {"data-owner": ["mara"]}
    fresh.commit()
    fresh.rule("mara").ok()
    fresh.check().ok()


def test_the_first_change_must_fill_every_seat(fresh):
    seat(fresh, "me", "--seat", "security").ok()
    assert fresh.rule("me", "--json").codes == {"seats-empty"}


def test_seats_cannot_be_emptied(team):
    team.set(MANIFEST, "seats.product", GONE)
    assert team.rule("lena", "--json").codes == {"seats-empty"}


@pytest.mark.parametrize("wreck", ["emptied", "unreadable"])
def test_an_unruled_push_does_not_reopen_the_first_change(team, wreck):
    team.set(MANIFEST, "seats", {})
    emptied = team.read(MANIFEST)
    team.write(MANIFEST, emptied if wreck == "emptied" else "[")
    team.git("rm", "-rq", "rulings", "seats.keys")
    team.land_as_it_is()
    team.write(MANIFEST, emptied)
    seat(team, "eve", "--all").ok()
    team.rule("eve", "--first").ok()
    assert {"loosening", "ruling-removed"} <= team.check().codes


def test_on_github_the_first_keys_and_holders_are_verified(fresh, tmp_path, monkeypatch):
    seat(fresh, "me", "--all").ok()
    fresh.rule().ok()
    with GitHub() as github:
        env = {**github.environ, "GITHUB_ACTIONS": "true"}

        def doubts():
            return " ".join(finding["message"] for finding in fresh.check(env=env).findings)

        assert "not a signing key of me" in doubts() and "no write access" in doubts()
        github.add_writer("me", fresh.keys.public("me"))
        fresh.check(env=env).ok()
        (tmp_path / "fleet").mkdir()
        enrolment = f"name: fresh\nrepository: {env['GITHUB_REPOSITORY']}\nsecurity_holder: lena\n"
        (tmp_path / "fleet/fresh.yaml").write_text(enrolment)
        monkeypatch.setattr(holders, "PACKAGE", tmp_path / "keel_actions")
        assert "lena as its first security holder" in doubts()


@pytest.fixture
def stewards(team):
    named = [{"login": login, "key": team.keys.public(login).read_text()} for login in ("stu", "sue")]
    return team.platform(stewards=named)


def test_stewards_replace_a_lost_key_and_production_needs_two_people(team, stewards):
    seat(team, "lena", "--seat", "security", "--replace", key="eve").ok()
    assert team.keys.public("lena").read_text().split()[1] not in team.read("seats.keys")
    team.rule("stu", *stewards).ok()
    assert team.check(*stewards).codes == {"one-person-both-keys"}
    team.rule("sue", *stewards).ok()
    team.check(*stewards).ok()
    assert "ruling-wrong-signer" in team.check().codes


def test_stewards_stand_in_for_nothing_else(team, stewards):
    seat(team, "eve", "--seat", "product").ok()
    team.rule("stu", *stewards).ok()
    team.rule("sue", *stewards).ok()
    team.append("prompt.txt", "Be brief.\n")
    team.rule_as("engineering")
    assert team.rule("stu", "--json", *stewards).codes == {"not-seated"}
    assert team.check(*stewards).codes == {"ruling-wrong-signer", "loosening"}


@pytest.mark.parametrize(
    ("field", "value"), [("rollout", "retired"), ("environments", "staging"), ("seats.product", "mara")]
)
def test_no_other_finding_blocks_a_recovery(team, field, value):
    team.set(MANIFEST, "model.id", "withdrawn")
    team.set(MANIFEST, "colour", "blue")
    team.land_as_it_is()
    assert team.check().codes == {"model-unapproved", "file-invalid"}
    team.set(MANIFEST, field, value)
    assert team.check().code == 1
    team.rule_as("security", "product")
    assert team.check().ok().json["recovery_only"]


def test_a_field_that_keel_cannot_read_takes_two_keys_to_mend(team):
    team.set(MANIFEST, "max_tokens_per_session", "few")
    team.land_as_it_is()
    team.set(MANIFEST, "max_tokens_per_session", 10)
    team.rule_as("threshold-owner")
    assert team.check().codes == {"loosening"}
    team.rule(HOLDERS["product"]).ok()
    team.check().ok()


def test_one_person_is_told_before_signing_that_production_cannot_be_undone_alone(ruled, keys):
    ruled.replace(MANIFEST, "[development]", "[development, production]")
    assert "cannot undo" in ruled.rule().ok().out
    ruled.commit()
    ruled.keel("seat", "ivo", "--key", keys.public("ivo"), "--seat", "product").ok()
    ruled.rule().ok()
    fixes = {finding["fix"] for finding in ruled.keel("check", "--json").findings}
    assert all("steward" in fix and "Seat a second" not in fix for fix in fixes) and fixes


@pytest.mark.parametrize(
    ("path", "text", "refused"),
    [
        (".env", "LOG=debug\r\nexport STOCK_TOKEN='wh7Qx/93kd+Lm2pZ0aa71vv'\r\n", True),
        ("app/.env.local", "DB_PASSWORD=hunter22  # mine\n", True),
        (MANIFEST, "env: {STOCK_API_KEY: wh7Qx93kdLm2pZ0aa71vv}\n", True),
        (".env", "LOG=debug\nSTOCK_TOKEN=\nDB_PASSWORD=${FROM_THE_SHELL}\n", False),
        (".env.example", "DB_PASSWORD=change-me\n", False),
        (MANIFEST, "env: {MAX_TOKENS: 4096, EOS_TOKEN: <|end|>, DB_SECRET: prod/db-credentials-v2}\n", False),
    ],
)
def test_nobody_can_rule_a_credential_into_the_settings(team, path, text, refused):
    team.write(path, text if path != MANIFEST else team.read(path) + text)
    team.git("add", "--force", path)
    ruled = team.rule("eli", "--json")
    assert (
        ruled.codes
        == team.check().codes - {"ruling-missing"}
        == ({"credential-committed"} if refused else set())
    )
    assert "wh7Qx" not in ruled.out and "hunter22" not in ruled.out
