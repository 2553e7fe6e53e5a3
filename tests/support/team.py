"""An agent whose seats are held by seven people, and edits to make to it."""

import json
import shutil
from dataclasses import dataclass

import yaml

from keel_actions.core.parsing import parse_yaml
from tests.support.cli import ROOT
from tests.support.repos import AgentRepo

HOLDERS = {
    "product": "ivo",
    "rule-owner": "ruth",
    "data-owner": "mara",
    "tool-owner": "theo",
    "threshold-owner": "sam",
    "security": "lena",
    "engineering": "eli",
}
GONE = object()
TRAP = "goldens/g-002.yaml"
PROSE = "goldens/prose.yaml"
RULES = "rules/rules.yaml"
READ_TOOL = "tools/find_window.json"
WRITE_TOOL = "tools/hold_title.json"
WRITE_CODE = "tools/hold_title.py"
SCHEMA = "answer.schema.json"
CALLER = ".github/workflows/keel.yml"
MANIFEST = "manifest.yaml"
NEW_GOLDEN = "id: g-100\nkind: ordinary\nquestion: Is it on?\nexpected: {answer_fields: {available: true}}\n"

_PROSE_GOLDEN = """\
id: prose
kind: ordinary
turns: [Hello, Which clause holds Salt Harbour back?]
expected:
  clause_id: HS-2
  text: {contains: [holdback], any_of: [cinemas, theatres], not_contains: [fee], matches: ['20\\d\\d']}
behaviour: {tools_not_called: [hold_title], max_tokens: 900}
"""
_WRITE_CODE_TEXT = """\
def read(target):
    return {'version': 1}

def write(state, title):
    return {'held': title}
"""
_WRITE_CONTRACT = {
    "name": "hold_title",
    "description": "Hold a title back.",
    "effect": "write",
    "input_schema": {"type": "object", "required": ["title"]},
    "output_schema": {"type": "object", "properties": {"held": {}}, "required": ["version"]},
    "write": {"seat": "security", "target": "title", "postcondition": {"held": "${title}"}},
}


@dataclass
class Team(AgentRepo):
    @classmethod
    def founded(cls, root, keys):
        team = cls.init(root, keys, example="rights-desk")
        team.write(PROSE, _PROSE_GOLDEN)
        team.write(WRITE_TOOL, json.dumps(_WRITE_CONTRACT))
        team.write(WRITE_CODE, _WRITE_CODE_TEXT)
        team.replace(MANIFEST, "[development]", "[development, production]")
        team.append(MANIFEST, "access: {read: {s3: [rights/windows]}, write: {s3: [rights/holds]}}\n")
        team.append(MANIFEST, "endpoint_allowlist: [s3]\nsecrets: {API_KEY: rights/api}\n")
        for seat, login in HOLDERS.items():
            team.keel("seat", login, "--key", keys.public(login), "--seat", seat).ok()
        team.rule_as(*HOLDERS)
        team.commit("Fill the seats")
        return team

    def copied_to(self, root):
        shutil.copytree(self.root, root, symlinks=True, ignore=shutil.ignore_patterns("hooks"))
        return Team(root, self.keys)

    def check(self, *arguments, env=None):
        return self.keel("check", "--json", *arguments, env=env)

    def rule_as(self, *seats, options=()):
        """The paths of the rulings that were written."""
        return [
            path
            for seat in seats
            for path in self.rule(HOLDERS[seat], "--json", *options).ok().json["rulings"]
        ]

    def set(self, path, where, value):
        """Sets one value of a YAML or JSON file; `where` is dotted, and GONE removes it."""
        node = document = json.loads(json.dumps(parse_yaml(path, (self.root / path).read_bytes())))
        *parents, last = (int(part) if part.isdigit() else part for part in where.split("."))
        for part in parents:
            node = node[part] if isinstance(part, int) else node.setdefault(part, {})
        if value is GONE:
            del node[last]
        else:
            node[last] = value
        self.write(
            path, json.dumps(document, indent=1) if path.endswith(".json") else yaml.safe_dump(document)
        )

    def move(self, old, new):
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)

    def remove(self, path):
        (self.root / path).unlink()

    def land(self, *seats):
        """Rules on the branch, merges it into main, and starts the branch afresh."""
        self.rule_as(*seats)
        return self.land_as_it_is()

    def land_as_it_is(self):
        commit = self.commit()
        self.git("branch", "--force", "main")
        return commit

    def platform(self, **changes):
        """Options that name the shipped platform.yaml with these keys replaced."""
        file = self.root.parent / "platform.yaml"
        file.write_text(json.dumps(parse_yaml("", (ROOT / "platform.yaml").read_bytes()) | changes))
        return "--platform", file


def found(outcome, code):
    """The one finding with this code."""
    [finding] = [finding for finding in outcome.findings if finding["code"] == code]
    return finding
