import json
import os
import zipfile

import pytest

from keel_actions.bundle import build
from tests.support.repos import AgentRepo


def built(repo, *arguments, env=None):
    return repo.keel("build", "--json", *arguments, env=env).ok().json


def test_a_cold_build_elsewhere_has_the_same_bytes(example, tmp_path, keys, monkeypatch):
    warm = built(example)["digest"]
    (tmp_path / "elsewhere").mkdir()
    twin = AgentRepo.init(tmp_path / "elsewhere/rights-desk", keys, example="rights-desk")
    monkeypatch.setattr("keel_actions.core.files.cache_folder", lambda _: tmp_path)
    umask = os.umask(0o077)
    try:
        assert built(twin)["digest"] == warm
    finally:
        os.umask(umask)


def test_what_a_bundle_holds_and_what_it_does_not(example):
    example.write("rulings/r.md", "x")
    example.write("data/fixtures/f.json", "{}")
    with zipfile.ZipFile(built(example)["bundle"]) as archive:
        names = archive.namelist()
        components = json.loads(archive.read("keel-sbom.cdx.json"))["components"]
        modes = {entry.external_attr >> 16 & 0o777 for entry in archive.infolist()}
    assert {"keel_main.py", "keel.json", "keel_agent/agent.py", "strands/__init__.py"} <= set(names)
    team = " ".join(name for name in names if name.startswith("keel_agent/"))
    assert not any(word in team for word in ("goldens", "rulings", "fixtures", "offline-model", "seats.keys"))
    assert "strands-agents" in {component["name"] for component in components}
    assert modes <= {0o644, 0o755}


def test_the_aws_build_is_arm64_and_needs_no_credentials(example):
    with zipfile.ZipFile(built(example, "--target", "aws")["bundle"]) as archive:
        binaries = [name for name in archive.namelist() if name.endswith(".so")]
        assert {archive.read(name)[18:20] for name in binaries} == {b"\xb7\0"}


def test_the_teams_installer_settings_and_code_are_not_used(example, monkeypatch, tmp_path):
    example.write("uv.toml", "this is not even TOML")
    for name in ("setup.py", "sitecustomize.py", "conftest.py"):
        example.write(name, f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setattr("keel_actions.core.files.cache_folder", lambda _: tmp_path)
    built(example)
    assert not (tmp_path / "ran").exists()


def test_a_package_with_the_wrong_hash_is_not_bundled(example):
    example.write("requirements.txt", f"tomli-w==1.2.0 --hash=sha256:{'0' * 64}\n")
    assert example.keel("build", "--json").codes == {"packages-unavailable"}


@pytest.mark.parametrize(
    "plant",
    [
        lambda repo: repo.write("lib.so", b"\x7fELF" + bytes(14) + b"\x08\0"),
        lambda repo: (repo.root / "data/link").symlink_to("../goldens"),
    ],
    ids=["foreign binary", "symlink"],
)
def test_what_cannot_go_in_a_bundle_is_refused(example, plant):
    plant(example)
    assert example.keel("build", "--json").codes == {"bundle-content"}


@pytest.mark.parametrize("limit", ["MAX_ZIPPED", "MAX_UNPACKED"])
def test_a_bundle_past_agentcores_limits_is_refused(example, monkeypatch, limit):
    monkeypatch.setattr(build, limit, 1_000_000)
    assert example.keel("build", "--json").codes == {"bundle-size"}
