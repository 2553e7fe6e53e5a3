"""What an agent should move to, and the one pull request that proposes it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.manifest import Manifest, Rollout
from keel_actions.core.report import Report
from keel_actions.core.text import listed
from keel_actions.core.tree import Tree
from keel_actions.fleet.app import persistently
from keel_actions.fleet.cloud import Lifecycle
from keel_actions.fleet.codes import UPGRADE_STUCK
from keel_actions.fleet.edits import Values, with_values
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.proposals import Draft, Proposal
from keel_actions.fleet.round import Round
from keel_actions.github.markdown import inline, paragraphs
from keel_actions.policy.platform import ApprovedModel
from keel_actions.seats.ledger import SIGN

BRANCH = "keel/upgrade"

_MAJOR_TAG = re.compile(r"refs/tags/v([0-9]{1,9})")
_YOURS = (
    "Keel neither rules on this nor merges it, and keeps any commit that you add. Each seat that"
    f" platform-check names runs this on the branch, commits and pushes:\n{SIGN}"
)


@dataclass(frozen=True)
class _Upgrade:
    what: str
    why: str
    values: Values = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class _Planner:
    fleet: Round
    major: int
    # Why each model that is near its end is so.
    ending: Mapping[str, str]

    def _caller(self, tree: Tree) -> Iterator[_Upgrade]:
        workflow = f"{self.fleet.platform.repository}/.github/workflows/agent.yml@v".encode()
        call = re.compile(rb"(?<![\w.-])(%b)([0-9]{1,9})(?![\w.-])" % re.escape(workflow), re.IGNORECASE)
        files = {
            path: moved
            for path, data in tree.read_all(tree.under(".github/workflows")).items()
            if (moved := call.sub(lambda old: old[1] + b"%d" % max(int(old[2]), self.major), data)) != data
        }
        if files:
            yield _Upgrade(f"the platform to v{self.major}", "It is the newest major version.", files=files)

    def _guardrail(self, manifest: Manifest) -> Iterator[_Upgrade]:
        pin, approved = manifest.guardrail, self.fleet.platform.guardrails
        lasting = [each for each in approved if each.until is None]
        new = next((each for each in reversed(lasting) if each.id == pin.id), None)
        old = next((each for each in approved if (each.id, each.version) == (pin.id, pin.version)), None)
        if old and old.until is None:
            return
        why = f"Version {pin.version} is " + (f"approved until {old.until}." if old else "not approved.")
        if new is None:
            fix = f"Approve a version of {pin.id} with no `until`, or have the team choose another guardrail."
            raise UPGRADE_STUCK.error(f"The guardrail {pin.id} has no lasting version. {why}", fix)
        yield _Upgrade(
            f"the guardrail to version {new.version}", why, {("guardrail", "version"): new.version}
        )

    def _successor(self, model: str) -> ApprovedModel | None:
        """The first in the line that is not ending too."""
        approved = {each.id: each for each in self.fleet.platform.models}
        while (found := approved.pop(model, None)) and model in self.ending:
            model = found.successor or ""
        return found

    def _model(self, manifest: Manifest) -> Iterator[_Upgrade]:
        pin = manifest.model
        if pin.id not in self.ending:
            return
        new, why = self._successor(pin.id), self.ending[pin.id]
        # A profile's prefix says where requests may go, which is not Keel's to widen.
        area = f"{(pin.profile or '').partition('.')[0]}."
        profile = next((each for each in new.profiles if each.startswith(area)), None) if new else None
        if new is None or pin.region not in new.regions or (pin.profile and not profile):
            served = f"{pin.region} with a {area} profile" if pin.profile else pin.region
            fix = f"In platform.yaml, give {pin.id} a `successor` that is approved in {served}."
            raise UPGRADE_STUCK.error(f"{why} It has no successor that this agent can use.", fix)
        values: dict[tuple[str, ...], str] = {("model", "id"): new.id}
        if profile:
            values["model", "profile"] = profile
        yield _Upgrade(f"the model to {new.id}", why, values)

    def draft(self, agent: Enrolment, tree: Tree) -> Draft:
        files = AgentFiles(tree)
        manifest, path = files.required_manifest(), files.manifest_path
        if manifest.rollout is Rollout.RETIRED:
            return Draft()
        if not any(manifest.seats.values()):
            self.fleet.notes.append(f"{agent.name} has no seats filled, so nobody could rule on a proposal.")
            return Draft()
        if agent.retire:
            # Alone, so that it is judged on its rulings and nothing else can block it.
            edited = with_values(path, tree.read(path) or b"", {("rollout",): Rollout.RETIRED.value})
            why = "The maintainers ask for this. Merging it removes the runtime and keeps the record."
            return Draft(f"Retire {agent.name}", f"{why}\n\n{paragraphs(_YOURS)}", {path: edited})
        upgrades: list[_Upgrade] = []
        for found in (self._caller(tree), self._guardrail(manifest), self._model(manifest)):
            with self.fleet.apart(agent):
                upgrades += found
        edits = {name: data for each in upgrades for name, data in each.files.items()}
        if values := {where: value for each in upgrades for where, value in each.values.items()}:
            edits[path] = with_values(path, tree.read(path) or b"", values)
        reasons = "\n".join(f"- {inline(f'Moves {each.what}. {each.why}')}" for each in upgrades)
        title = f"Move {listed(each.what for each in upgrades)}"
        return Draft(title, f"{reasons}\n\n{paragraphs(_YOURS)}", edits)


def _lifecycle(fleet: Round, model: ApprovedModel) -> Lifecycle:
    platform = fleet.platform
    if not (fleet.cloud and platform.aws and platform.aws.region in model.regions):
        return Lifecycle()
    return fleet.cloud.lifecycle(model.id)


def _ending(fleet: Round) -> Iterator[tuple[str, str]]:
    """By the earlier of Bedrock's date and platform.yaml's."""
    for model in fleet.platform.models:
        life = _lifecycle(fleet, model)
        end = min(filter(None, (life.end, model.end_of_life)), default=None)
        if end and (end - fleet.today).days <= fleet.platform.end_of_life_warning_days:
            yield model.id, f"The life of {model.id} ends on {end}."
        elif life.legacy and life.end is None:
            yield model.id, f"Bedrock has marked {model.id} as legacy, or no longer offers it."


def upgrade(fleet: Round) -> Report:
    """Without Bedrock's answer it stops, since an open pull request would lose its change of model."""
    majors = [int(tag[1]) for ref in fleet.own.refs() if (tag := _MAJOR_TAG.fullmatch(ref))]
    planner = _Planner(fleet, max(majors, default=1), dict(_ending(fleet)))
    for agent in fleet.in_service():
        with fleet.apart(agent):
            draft = partial(planner.draft, agent)
            remote = fleet.remote(agent)
            persistently(Proposal(fleet, agent.name, remote, agent.default_branch, BRANCH, draft).keep_up)
    return fleet.report("Upgrade")
