"""`keel lock`, against a package index on loopback."""

import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from keel_actions.agent.requirements import parse_requirements
from tests.support.cli import ROOT

HARNESS = {
    each.name: each.version for each in parse_requirements((ROOT / "requirements/harness.txt").read_text())
}


class Index:
    def __init__(self, folder, url):
        self.folder = folder
        self.env = {"UV_DEFAULT_INDEX": url, "UV_NO_CACHE": "1", "NO_PROXY": "127.0.0.1"}

    def publish(self, name, version, *needs):
        wheel = self.folder / name / f"{name}-{version}-py3-none-any.whl"
        wheel.parent.mkdir(parents=True, exist_ok=True)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        with zipfile.ZipFile(wheel, "w") as archive:
            metadata = "\n".join([*lines, *(f"Requires-Dist: {need}" for need in needs), ""])
            archive.writestr(f"{name}-{version}.dist-info/METADATA", metadata)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        with (wheel.parent / "index.html").open("a") as page:
            page.write(f'<a href="{wheel.name}#sha256={digest}">{wheel.name}</a>\n')
        return f"sha256:{digest}"


@pytest.fixture
def index(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Index(tmp_path / "index", f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()


def lock(team, index, *arguments):
    return team.keel("lock", "--json", *arguments, env=index.env)


def test_it_pins_what_is_wanted_and_what_that_brings_beyond_the_harness(team, index):
    index.publish("attrs", HARNESS["attrs"])
    index.publish("attrs", "999")
    index.publish("leg", "1.0")
    digest = index.publish("table", "1.0", "leg", "attrs")
    team.write("uv.toml", 'index-url = "http://127.0.0.1:1/"\n')
    team.write("requirements.txt", "\ufeff# For reports.\r\nTable>=1\r\n")
    assert lock(team, index).ok().json["packages"] == {"leg": "1.0", "table": "1.0"}
    text = team.read("requirements.txt")
    assert parse_requirements(text)[1].hashes == (digest,) and "# For reports." in text
    assert team.check().codes == {"ruling-missing"}

    index.publish("leg", "2.0")
    lock(team, index).ok()
    assert team.read("requirements.txt") == text
    assert lock(team, index, "--upgrade").json["packages"]["leg"] == "2.0"
    team.replace("requirements.txt", "# wanted: Table>=1\n", "")
    assert lock(team, index).ok().json["packages"] == {}


@pytest.mark.parametrize("package", ["attrs==999", "absent", "table @ http://127.0.0.1:1/t.whl", "./here"])
def test_what_cannot_be_locked_leaves_the_file_as_it_was(team, index, package):
    index.publish("attrs", "999")
    assert lock(team, index, package).codes in ({"packages-unavailable"}, {"requirement-unlocked"})
    assert team.git("status", "--porcelain") == ""


def test_with_nothing_wanted_it_takes_the_dependencies_of_pyproject(team, index):
    index.publish("table", "1.0")
    team.write("pyproject.toml", '[project]\nname = "desk"\ndependencies = ["table>=1"]\n')
    assert lock(team, index).ok().json["packages"] == {"table": "1.0"}


def test_a_pin_that_the_harness_overrules_is_named(team, index):
    (finding,) = lock(team, index, "boto3==1.34.100").findings
    assert f"harness brings boto3 {HARNESS['boto3']}" in finding["message"]
