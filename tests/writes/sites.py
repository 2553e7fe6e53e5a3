"""The incident desk, live on either target, with the services behind it and a count of what reaches them."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from keel_actions.broker.reads.fixture import load_fixtures
from keel_actions.core.digests import digest_of_json
from keel_actions.evidence.chain import Chain
from keel_actions.git.repository import Repository
from keel_actions.harness.proposals import Proposal, Stamp, new_id, proposal_key
from keel_actions.release.journal import Journal
from keel_actions.seats.records import SeatSignature
from keel_actions.seats.ssh import SigningKey
from keel_actions.writes.desk import Desk
from keel_actions.writes.permits import PERMIT_NAMESPACE, permit_for
from keel_actions.writes.records import Records, SignedPermit
from tests.support.repos import AgentRepo

AGENT, ENVIRONMENT, BUCKET = "incident-desk", "development", "example-ops"
STATE = {"version": 1, "how": "untouched"}
DECISIONS = "/writes/decisions/"
_TINKER = {
    "name": "tinker",
    "description": "Change a service in a way that a test names.",
    "effect": "write",
    "input_schema": {
        "type": "object",
        "properties": {
            "service": {"type": "string"},
            "how": {"type": "string"},
            "times": {"enum": [1, True]},
        },
        "required": ["service", "how"],
        "additionalProperties": False,
    },
    "output_schema": {"type": "object", "properties": {"how": {"type": "string"}}, "required": ["version"]},
    "write": {"seat": "security", "target": "service", "postcondition": {"how": "${how}"}},
}


def desk_repository(root, keys):
    """The example with one more write tool. `me` holds every seat, and `ola` the product seat as well."""
    repo = AgentRepo.init(root / AGENT, keys, example=AGENT)
    repo.write("tools/tinker.json", json.dumps(_TINKER))
    repo.write("tools/tinker.py", Path(__file__).with_name("tinker.py").read_bytes())
    repo.keel("seat", "ola", "--key", keys.public("ola"), "--seat", "product").ok()
    return repo.seat_and_rule()


class Site:
    """`grants` counts the times that an executor was handed write access, and `writes` what it wrote."""

    options, variables = (), None

    def __init__(self, repo):
        self.repo = repo
        self.fixtures = {
            Path(path).stem: fixture
            for path, fixture in load_fixtures(
                {str(file): file.read_bytes() for file in repo.root.glob("data/fixtures/*.json")}
            ).values()
        }

    def keel(self, *arguments):
        return self.repo.keel(*arguments, *self.options, "--json", env=self.variables)

    def signed(self, verb, *arguments, login="me"):
        return self.keel(verb, *arguments, "-m", "It is needed", "--key", self.repo.keys[login])

    def approve(self, proposal, *arguments, login="me"):
        return self.signed("approve", proposal.id, *arguments, login=login)

    def run(self, proposal):
        return self.keel("approve", proposal.id, "--run")

    def desk(self, target=None):
        return Desk(Journal(target or self.open_target(), AGENT), Repository.holding(self.repo.root))

    @property
    def records(self):
        return Records(self.target.records, AGENT)

    @property
    def bundle(self):
        return self.target.runtime(AGENT, ENVIRONMENT).resolve("live").bundle

    def endings(self, proposal):
        """The receipts and rejections that the chain holds of it."""
        chain = Chain(AGENT, self.target.audit, self.target.verifier)
        while link := chain.next_link(self._links[-1] if self._links else None):
            self._links.append(link)
        events = (link.envelope.event for link in self._links)
        return [e for e in events if getattr(getattr(e, "permit", e), "proposal", None) == proposal.id]

    def restore(self, service):
        self.put(service, self.fixtures[service].response.value)

    def propose(self, how="once", state=STATE, **changes):
        """A proposal on a new service, stored as the harness stores one. That spares a start of the agent."""
        service = new_id()
        self.put(service, state)
        fields = {
            "id": new_id(),
            "agent": AGENT,
            "environment": ENVIRONMENT,
            "bundle": self.bundle,
            "at": datetime.now(UTC),
            "answer": "It needs this.",
            "action": "tinker",
            "target": service,
            "arguments": {"service": service, "how": how, "times": 1},
            "state": Stamp(version=str(state.get("version")), digest=digest_of_json(state)),
        }
        proposal = Proposal(**fields | changes)
        assert self.target.records.put_once(
            proposal_key(AGENT, proposal.id), proposal.model_dump_json().encode()
        )
        return proposal

    def permit(self, proposal, /, login="me", namespace=PERMIT_NAMESPACE, **changes):
        """Signed behind the command's back, and claiming every right. It is not stored yet."""
        permit = permit_for(proposal, "It is needed", datetime.now(UTC) + timedelta(minutes=15))
        permit = permit.model_copy(update=changes)
        (signature,) = SigningKey(self.repo.keys[login], "").sign([permit.payload], namespace)
        signed = SeatSignature(login="me", seats=("security",), signature=signature.decode())
        return SignedPermit(permit=permit, signed=signed)

    def file(self, proposal, signed):
        key = f"{AGENT}/writes/permits/{proposal.id}/{new_id()}.json"
        assert self.target.records.put_once(key, signed.model_dump_json().encode())
        return proposal

    def permitted(self, *arguments, **changes):
        proposal = self.propose(*arguments, **changes)
        return self.file(proposal, self.permit(proposal))

    def start(self):
        self.target, self._links = self.open_target(), []
        self.shipped = self.ship()
        self.after_shipping = {
            "grants": self.grants,
            "writes": self.writes,
            "proposals": self.records.ids("proposals"),
        }
        return self

    @contextmanager
    def stoppable(self):
        """Gives what stops the agent, and resumes it afterwards."""
        try:
            yield lambda: self.keel("stop", "-m", "It misbehaves").ok()
        finally:
            self.signed("resume").ok()

    def ship_a_change(self):
        self.repo.append("prompt.txt", "Be brief.\n")
        self.repo.rule_and_commit("me", "--base", "HEAD")
        self.ship()


def then(owner, method, work):
    """While open, `work` runs each time that the method has returned."""
    original = getattr(owner, method)

    def followed(*arguments):
        result = original(*arguments)
        work()
        return result

    return mock.patch.object(owner, method, followed)
