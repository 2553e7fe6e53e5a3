"""Ways round the history, a rollback or a stop that a release refuses."""

from itertools import chain

from keel_actions.evidence.ledger import Ledger
from keel_actions.release.codes import AGENT_RENAMED, BUNDLE_WITHDRAWN, STOP_IN_FORCE
from keel_actions.release.journal import Journal
from keel_actions.release.shipment import Shipment
from keel_actions.release.stops import recorded_stops, runtime_stops


def refuse_withdrawn(ledger: Ledger, digest: str) -> None:
    if digest in ledger.withdrawn:
        raise BUNDLE_WITHDRAWN.error(
            f"This commit builds the bundle {digest[:12]}, which a rollback withdrew.",
            "Merge a change that mends what it was withdrawn for.",
        )


def refuse_renaming(shipment: Shipment, ledger: Ledger) -> None:
    """A new name starts a new chain, where no golden has ever passed."""
    if ledger.shipped_commit:
        return
    rows = (row for agent in shipment.target.agents() for row in shipment.target.registry.rows(agent))
    for row in rows:
        if (
            row.agent != shipment.agent
            and row.commit
            and shipment.repository.is_ancestor(row.commit, shipment.commit)
        ):
            raise AGENT_RENAMED.error(
                f"This repository is live as {row.agent}, and a new name would leave its history behind.",
                f"Keep the name {row.agent}, or first ship it with `rollout: retired`.",
                path=shipment.files.manifest_path,
            )


def refuse_escape_from_stop(journal: Journal, environment: str) -> None:
    """A stop is enforced by the runtimes that it stopped, so a new one would answer."""
    state = journal.ledger.standing(environment).state
    # Before the first release there are no seats that could resume.
    if state == "live" or journal.ledger.shipped_commit is None:
        return
    note = next(chain(runtime_stops(journal, "live").values(), recorded_stops(journal)), None)
    if note is None and state == "retired":
        # What is left of a stop that came between the last look and the retirement.
        note = journal.runtime(environment).stopped()
    if note is not None:
        raise STOP_IN_FORCE.error(
            f"{journal.agent} is stopped ({note}), and {environment} would not be.",
            "Have the security seat run keel resume first.",
        )
