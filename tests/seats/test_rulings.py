"""Which rulings count."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from keel_actions.core.findings import KeelError
from keel_actions.core.seat import Seat
from keel_actions.git.repository import Repository
from keel_actions.seats.orders import sign_order, verify_order
from keel_actions.seats.ruling import read_ruling
from keel_actions.seats.ssh import SigningKey
from tests.support.team import MANIFEST, NEW_GOLDEN, TRAP, found

PROMPT = "prompt.txt"


@pytest.fixture
def ruling(team):
    """The path of engineering's ruling on a changed prompt."""
    team.append(PROMPT, "Be brief.\n")
    return team.rule_as("engineering")[0]


def forge(team, path, signer, namespace="keel-ruling", **heading):
    """Signs the ruling again with another key or heading, as `keel rule` would refuse to."""
    ruling = read_ruling(path, team.read(path).encode())
    text = replace(ruling, heading=ruling.heading.model_copy(update=heading)).written()
    key = SigningKey.named(str(team.keys[signer]), Repository(team.root))
    team.write(path, text)
    team.write(f"{path}.sig", key.sign([text], namespace)[0])


def test_an_unruled_change_names_the_file_the_seat_and_the_person(team):
    team.append(PROMPT, "Be brief.\n")
    checked = team.check()
    finding = found(checked, "ruling-missing")
    assert (checked.code, finding["path"], finding["seat"]) == (1, PROMPT, "engineering")
    assert checked.json["awaited"] == {"engineering": ["eli"]}


def test_unsigned(team, ruling):
    team.remove(f"{ruling}.sig")
    assert team.check().codes == {"ruling-unsigned", "ruling-missing"}


def test_edited_after_signing(team, ruling):
    team.replace(ruling, "Because it is right", "Because")
    checked = team.check()
    assert checked.codes == {"ruling-edited", "ruling-missing"}
    assert not checked.json["eval_can_run"]


def test_a_signature_for_another_purpose(team, ruling):
    forge(team, ruling, "eli", namespace="git")
    assert team.check().codes == {"ruling-edited", "ruling-missing"}


@pytest.mark.parametrize(("signer", "login"), [("mara", "mara"), ("mara", "eli"), ("eve", "eli")])
def test_signed_by_someone_who_does_not_hold_the_seat(team, ruling, signer, login):
    forge(team, ruling, signer, login=login)
    assert team.check().codes == {"ruling-wrong-signer", "ruling-missing"}


def test_another_seats_own_ruling_does_not_cover_the_file(team, ruling):
    forge(team, ruling, "mara", login="mara", seat=Seat.DATA_OWNER)
    assert team.check().codes == {"ruling-missing"}


def test_engineering_is_never_the_second_seat(team):
    team.remove(TRAP)
    _, second = team.rule_as("data-owner", "product")
    forge(team, second, "eli", login="eli", seat=Seat.ENGINEERING)
    assert team.check().codes == {"loosening"}


def test_signed_by_a_key_that_the_same_change_adds(team, ruling):
    team.keel("seat", "eli", "--key", team.keys.public("eve"), "--seat", "engineering").ok()
    team.rule_as("security", "product")
    assert team.rule("eve", "--json").codes == {"not-seated"}
    forge(team, ruling, "eve")
    assert "this same change adds" in found(team.check(), "ruling-wrong-signer")["message"]


def test_made_for_another_agent(team, ruling):
    forge(team, ruling, "eli", agent="other-desk")
    assert team.check().codes == {"ruling-other-agent", "ruling-missing"}


def test_stale_names_the_file_and_signing_again_clears_it_away(team, ruling):
    team.append(PROMPT, "And kind.\n")
    checked = team.check()
    assert checked.codes == {"ruling-stale"} and found(checked, "ruling-stale")["path"] == PROMPT
    team.rule_as("engineering")
    assert not (team.root / ruling).exists()
    team.check().ok()


def test_a_mode_change_after_signing_voids_it(team, ruling):
    (team.root / PROMPT).chmod(0o755)
    assert team.check().codes == {"ruling-stale"}


def test_part_of_what_was_signed_cannot_land_without_the_rest(team):
    team.write("goldens/new.yaml", NEW_GOLDEN)
    team.append("data/clauses.json", "\n")
    team.rule_as("data-owner")
    team.remove("goldens/new.yaml")
    assert found(team.check(), "ruling-stale")["path"] == "goldens/new.yaml"


def test_void_when_the_protected_branch_changes_the_same_file(team, ruling):
    team.commit()
    team.git("switch", "-qc", "other", "main")
    team.write(PROMPT, "First.\n" + team.read(PROMPT))
    team.land("engineering")
    team.git("switch", "-q", "change")
    assert team.check().codes == {"ruling-stale"}


def test_a_revert_keeps_its_rulings_and_they_cannot_be_replayed(team, ruling):
    changed = team.read(PROMPT)
    team.git("revert", "--no-edit", team.land_as_it_is())
    assert team.check().codes == {"ruling-removed", "ruling-missing"}
    team.land("engineering")
    assert (team.root / ruling).exists()
    team.write(PROMPT, changed)
    assert team.check().codes == {"ruling-missing"}
    for end in ("", ".sig"):
        shutil.copy(team.root / (ruling + end), team.root / f"rulings/again.md{end}")
    assert team.check().codes == {"ruling-reused", "ruling-missing"}
    team.remove(ruling), team.remove(f"{ruling}.sig")
    assert team.check().codes == {"ruling-reused", "ruling-missing", "ruling-removed"}


def test_an_old_ruling_cannot_be_edited_even_by_its_signer(team, ruling):
    team.land_as_it_is()
    forge(team, ruling, "eli", agent="renamed")
    assert team.check().codes == {"ruling-removed"}
    team.rule("eve").ok()
    team.check().ok()


def test_the_folder_holds_rulings_only_and_a_stray_file_can_be_removed(team):
    team.write("rulings/helper.py", "print(1)\n")
    assert team.check().codes == {"ruling-invalid"}
    team.land_as_it_is()
    team.remove("rulings/helper.py")
    team.check().ok()


def test_pushes_rebases_and_squashes_leave_it_valid(team, ruling):
    team.set(MANIFEST, "version", "0.2.0")
    team.rule_as("engineering")
    team.commit()
    team.append("README.md", "More.\n")
    team.rule_and_commit("ivo")
    team.git("switch", "-qc", "other", "main")
    team.write("goldens/new.yaml", NEW_GOLDEN)
    team.land("data-owner")
    team.git("switch", "-q", "change")
    assert len(team.check().ok().json["rulings"]) == 3, "behind main"
    team.git("rebase", "-q", "main")
    team.check("--head", "change").ok()
    team.git("reset", "-q", "--soft", "main")
    team.check("--head", team.commit("Squashed")).ok()


def test_a_branch_that_is_behind_is_judged_with_the_keys_of_today(team, ruling):
    team.commit()
    team.git("switch", "-qc", "other", "main")
    team.keel("seat", "eve", "--key", team.keys.public("eve"), "--seat", "engineering", "--replace").ok()
    team.land("security", "product")
    assert team.check("--head", "change").codes == {"ruling-wrong-signer", "ruling-missing"}


def test_a_conflict_is_unmeasured(team):
    team.write(PROMPT, "One.\n")
    team.commit()
    team.git("switch", "-qc", "other", "main")
    team.write(PROMPT, "Another.\n")
    team.land_as_it_is()
    checked = team.check("--head", "change")
    assert checked.code == 3 and PROMPT in found(checked, "no-merge")["message"]


def test_one_run_signs_for_all_of_a_persons_seats_and_development_only_warns(solo):
    solo.remove(TRAP)
    solo.append(PROMPT, "Be brief.\n")
    solo.rule().ok()
    assert found(solo.check().ok(), "one-person-both-keys")["effect"] == "warn"
    assert solo.rule("me", "--json").json["rulings"] == []


def test_the_strictest_tier_of_both_sides_applies(solo):
    solo.remove(TRAP)
    solo.set(MANIFEST, "environments", "production")
    solo.rule().ok()
    assert solo.check().codes == {"one-person-both-keys"}


def test_one_key_under_two_logins_is_one_person(team):
    team.keel("seat", "alias", "--key", team.keys.public("mara"), "--seat", "product").ok()
    team.keel("seat", "alias", "--key", team.keys.public("eve"), "--seat", "product").ok()
    team.land("security", "product")
    team.remove(TRAP)
    team.rule("mara", "--seat", "Data Owner").ok()
    team.rule("eve").ok()
    checked = team.check()
    assert checked.codes == {"one-person-both-keys"} and checked.json["awaited"]["product"] == ["ivo"]
    team.rule_as("product")
    team.check().ok()


def test_a_seat_that_the_key_does_not_hold_is_refused(team):
    team.append(PROMPT, "Be brief.\n")
    assert team.rule("mara", "--seat", "engineering", "--json").codes == {"not-seated"}
    assert team.git("status", "--porcelain", "rulings") == ""


def test_gits_signing_key_is_the_default(team):
    team.append(PROMPT, "Be brief.\n")
    assert team.keel("rule", "-m", "why").code == 2
    team.git("config", "user.signingkey", str(team.keys.public("eli")))
    team.keel("rule", "-m", "why").ok()
    team.check().ok()


def test_a_key_in_ssh_agent(team, tmp_path_factory):
    env = {"SSH_AUTH_SOCK": str(tmp_path_factory.mktemp("s") / "s")}
    team.append(PROMPT, "Be brief.\n")
    team.git("config", "user.signingkey", f"key::{team.keys.public('eli').read_text().strip()}")
    with subprocess.Popen(["ssh-agent", "-d", "-a", env["SSH_AUTH_SOCK"]], stderr=subprocess.PIPE) as agent:
        try:
            agent.stderr.readline()
            assert team.keel("rule", "-m", "why", "--json", env=env).codes == {"key-unusable"}
            subprocess.run(["ssh-add", "-q", team.keys["eli"]], env=os.environ | env, check=True)
            team.keel("rule", "-m", "why", env=env).ok()
        finally:
            agent.terminate()
    team.check().ok()


def test_text_from_the_change_stays_text(team):
    team.set(TRAP, "question", "\n::error::x \x1b[2J ##[group]")
    team.keel("rule", "-m", "\n::stop-commands::x\n---\ncovers:", "--key", team.keys["mara"]).ok()
    out = team.keel("check").out
    assert "Signed: data-owner (mara)" in out
    assert not re.search(r"^\s*::|##\[|\x1b", out, re.MULTILINE)


def test_an_order_is_bound_to_its_content_its_purpose_and_a_seat(team):
    repository = Repository(team.root)
    tree = repository.tree("HEAD")
    signed = sign_order(b"resume", "keel-order", str(team.keys["lena"]), repository, tree)
    assert verify_order(b"resume", "keel-order", signed.signature, tree) == signed
    assert (signed.login, signed.seats) == ("lena", (Seat.SECURITY,))
    stranger = SigningKey.named(str(team.keys["eve"]), repository).sign([b"resume"], "keel-order")[0].decode()
    for order, code in [
        ((b"stop", "keel-order", signed.signature), "order-invalid"),
        ((b"resume", "keel-permit", signed.signature), "order-invalid"),
        ((b"resume", "keel-order", stranger), "not-seated"),
    ]:
        with pytest.raises(KeelError) as refusal:
            verify_order(*order, tree)
        assert refusal.value.findings[0].code == code
