"""Who may give an order to a live agent: the seats of the last commit that shipped."""

from collections.abc import Callable

from keel_actions.git.repository import Repository
from keel_actions.release.codes import NOT_LIVE
from keel_actions.release.journal import Journal
from keel_actions.seats.orders import sign_order
from keel_actions.seats.records import SeatSignature

# Takes the order and its namespace.
OrderSigner = Callable[[bytes, str], SeatSignature]


def order_signer(journal: Journal, repository: Repository, key: str | None) -> OrderSigner:
    def sign(order: bytes, namespace: str) -> SeatSignature:
        if journal.ledger.shipped_commit is None:
            raise NOT_LIVE.error(f"{journal.agent} has never shipped here.", "Check --store and --target.")
        return sign_order(order, namespace, key, repository, repository.tree(journal.ledger.shipped_commit))

    return sign
