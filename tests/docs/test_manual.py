import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from scripts import docs
from tests.support.cli import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The keel command from a built wheel, with the checkout off its path."""
    folder = tmp_path_factory.mktemp("installed")
    run = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, **run)
    (wheel,) = folder.glob("*.whl")
    install = ["pip", "install", "--python", sys.executable, "--no-deps", "--target", folder / "site", wheel]
    subprocess.run([sys.executable, "-m", "uv", *install], **run)
    return folder / "site"


def test_the_quickstart_runs_as_written_from_a_wheel(installed, tmp_path, keys):
    (tmp_path / ".ssh").mkdir()
    shutil.copy2(keys["me"], tmp_path / ".ssh/id_ed25519")
    shutil.copy2(keys.public("me"), tmp_path / ".ssh/id_ed25519.pub")
    lines = "".join(shell_blocks("docs/quickstart.md")).splitlines()
    script = [f"{{ {line}\n}} ; test $? = {line[-1] if '# exits' in line else 0} || exit 9" for line in lines]
    env = {
        **os.environ,
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PYTHONPATH": str(installed),
        "PATH": os.pathsep.join([str(installed / "bin"), os.environ["PATH"]]),
    }
    done = subprocess.run(
        ["sh", "-c", "\n".join(script)], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert '"holdback"' in done.stdout
    assert "4 envelopes verified" in done.stdout


def test_the_readme_shows_commands_that_the_quickstart_runs():
    assert set(shell_blocks("README.md")[1].splitlines()) <= set(
        "".join(shell_blocks("docs/quickstart.md")).splitlines()
    )


def test_the_generated_pages_are_current():
    assert [path.name for path, text in docs.pages().items() if path.read_text() != text] == [], (
        "run make docs"
    )


def test_no_two_findings_share_a_code():
    names = Counter(code.name for code in {code for _, group in docs.codes() for code in group})
    assert [name for name, count in names.items() if count > 1] == []


def test_the_promises_name_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text()))
    sources = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    assert named and named <= set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
