"""A shipped example agent, made once for each test process and copied for each test."""

import base64
import json
import shutil

import pytest

from keel_actions.policy.backend import Backend
from keel_actions.targets.local.target import LocalTarget
from tests.support.repos import AgentRepo

QUESTION = 'Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?'


@pytest.fixture(scope="session")
def shipped_once(tmp_path_factory, keys):
    repo = AgentRepo.init(tmp_path_factory.mktemp("shipped") / "rights-desk", keys, example="rights-desk")
    repo.seat_and_rule().keel("ship").ok()
    return repo


@pytest.fixture
def shipped(shipped_once, tmp_path):
    """The example with every seat held by `me`, live on the local target."""
    return copy_of(shipped_once, tmp_path)


def copy_of(repo, folder):
    return AgentRepo(shutil.copytree(repo.root, folder / repo.root.name, symlinks=True), repo.keys)


def chain_files(repo):
    return sorted((repo.root / ".keel/audit").glob("*/release/chain/*/*.json"))


def envelopes(repo):
    payloads = (json.loads(file.read_bytes())["payload"] for file in chain_files(repo))
    return [json.loads(base64.b64decode(payload))["predicate"] for payload in payloads]


def events(repo):
    return [envelope["event"] for envelope in envelopes(repo)]


def live(repo, environment="development"):
    """The digest of the bundle that the local runtime serves."""

    deployed = LocalTarget(repo.root / ".keel", Backend()).runtime("rights-desk", environment).resolve("live")
    return deployed and deployed.bundle


def change_prompt(repo, text="Be brief.\n"):
    repo.append("prompt.txt", text)
    return repo.rule_and_commit("me", "--base", "HEAD")


def break_a_golden(repo):
    repo.replace("data/clauses.json", '"until": "2027-05-15"', '"until": "2027-04-01"')
    return repo.rule_and_commit("me", "--base", "HEAD")
