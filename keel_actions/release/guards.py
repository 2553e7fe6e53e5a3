"""Ways round the history, a rollback or a stop that a release refuses."""

from keel_actions.evidence.ledger import Ledger
from keel_actions.release.codes import AGENT_RENAMED, BUNDLE_WITHDRAWN, STOP_IN_FORCE
from keel_actions.release.journal import Journal
from keel_actions.release.shipment import Shipment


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
    """A stop is kept with the runtimes that it stopped, so a new one would answer."""
    environments = journal.ledger.environments
    if journal.ledger.standing(environment).state == "live":
        return
    for other, standing in environments.items():
        if standing.state == "live" and (note := journal.runtime(other).stopped()):
            raise STOP_IN_FORCE.error(
                f"{journal.agent} is stopped ({note}), and {environment} would not be.",
                "Have the security seat run keel resume first.",
            )
