"""Whole releases on the rig through the command, with a cheap bundle, and what must hold afterwards."""

import json
import multiprocessing
import warnings
from dataclasses import dataclass
from pathlib import Path

from keel_actions.agent.files import AgentFiles
from keel_actions.bundle.archive import Bundle
from keel_actions.bundle.on_disk import signature_path
from keel_actions.bundle.provenance import Source, sign_bundle
from keel_actions.evidence.chain import Chain
from keel_actions.git.repository import Repository
from tests.support.aws import AGENT, operator, tiny_bundle, workflow
from tests.support.repos import AgentRepo

QUESTIONS = {"ordinary": "Is it open?", "trap": "Is it held back?"}


def small_repository(root, keys):
    """The template with two goldens, ruled and committed."""
    repo = AgentRepo.init(root / AGENT, keys)
    (repo.root / "answer.schema.json").unlink()
    for number, (kind, question) in enumerate(QUESTIONS.items(), 1):
        golden = {
            "id": f"g-00{number}",
            "kind": kind,
            "question": question,
            "expected": {"answer_fields": {"ok": True}},
        }
        repo.write(f"goldens/g-00{number}.yaml", json.dumps(golden))
    return repo.seat_and_rule()


@dataclass
class Merge:
    commit: str
    bundle: Bundle
    path: Path
    # The variables of the run that the merge started.
    job: dict


class Releases:
    def __init__(self, rig, repo, github):
        self.rig, self.repo, self._github = rig, repo, github
        self.on_call = rig.person()
        self._auditor, self._links = operator(rig), []

    def job(self, commit, event="push", **claims):
        return {**self.rig.run(commit, event, **claims), **self._github}

    def _manifest(self, ref):
        return AgentFiles(Repository.holding(self.repo.root).tree(ref)).required_manifest()

    def merge(self, *, good=True, signer=None, **claims):
        """A new commit, with its bundle built and signed."""
        commit = self.repo.commit()
        manifest = self._manifest(commit)
        reply = {"answer": {"ok": good}, "tool_calls": [], "usage": {"input_tokens": 1, "output_tokens": 1}}
        bundle = tiny_bundle(commit, manifest, dict.fromkeys(QUESTIONS.values(), reply))
        target = signer(commit) if signer else workflow(self.rig, sha=commit, **claims)
        signed = sign_bundle(bundle, Source(AGENT, commit, target.machine), target.origin, target.signer)
        path = self.rig.folder / f"{commit}.zip"
        path.write_bytes(bundle.data)
        signature_path(path).write_bytes(signed.signature)
        return Merge(commit, bundle, path, self.job(commit, **claims))

    def deploy(self, merge):
        arguments = ["--target", "aws", "--head", merge.commit, "--bundle", merge.path, "--json"]
        return self.repo.keel("deploy", *arguments, env=merge.job)

    def ship(self, **claims):
        self.deploy(merge := self.merge(**claims)).ok()
        return merge

    def operate(self, *arguments, env=None):
        return self.repo.keel(*arguments, "--target", "aws", "--json", env=env or self.on_call)

    def roll_back(self):
        return self.operate("rollback", "-m", "It was better before", "--key", self.repo.keys["me"])

    @staticmethod
    def in_child(work):
        """A process that can be killed. Forked, since importing Keel anew would take most of a trial."""

        def exit_with_its_code():
            raise SystemExit(work().code)

        child = multiprocessing.get_context("fork").Process(target=exit_with_its_code)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()
        return child

    @property
    def live(self):
        return self.rig.live(AGENT)

    @property
    def events(self):
        """The chain's, each verified and in its place."""
        chain = Chain(AGENT, self._auditor.audit, self._auditor.verifier)
        while link := chain.next_link(self._links[-1] if self._links else None):
            self._links.append(link)
        return [link.envelope.event for link in self._links]

    def verdicts(self, merge):
        return [
            event.verdict for event in self.events if event.kind == "release" and event.commit == merge.commit
        ]

    def assert_safe(self):
        """Whatever happened, `live` runs a bundle that a GREEN record names and the bucket holds."""
        green = {
            event.bundle for event in self.events if event.kind == "release" and event.verdict == "GREEN"
        }
        assert self.live in green or (self.live is None and len(green) <= 1)
        assert green <= {
            key.rpartition("/")[2][:64] for key in self._auditor.audit.keys(f"{AGENT}/release/bundles/")
        }

    def assert_settled_on(self, merge):
        self.assert_safe()
        (row,) = self._auditor.registry.rows(AGENT)
        assert self.live == row.bundle == merge.bundle.digest
        assert (row.commit, row.head) == (merge.commit, self._links[-1].head)
        assert self.verdicts(merge).count("GREEN") == 1
