"""A seat holder's signature on something other than a change: a rollback, a resume, a permit."""

from keel_actions.agent.files import AgentFiles
from keel_actions.core.tree import Tree
from keel_actions.git.repository import Repository
from keel_actions.seats.codes import NOT_SEATED, ORDER_INVALID
from keel_actions.seats.keys import read_keys
from keel_actions.seats.records import SeatSignature
from keel_actions.seats.roster import Roster
from keel_actions.seats.ssh import SigningKey, signers_of


def _holder(fingerprint: str, namespace: str, tree: Tree) -> SeatSignature:
    roster = Roster(AgentFiles(tree).required_manifest().seats, read_keys(tree)[0])
    held = roster.seats_of(fingerprint, namespace)
    if not held:
        raise NOT_SEATED.error(
            f"The key {fingerprint} holds no seat of this agent.",
            "Use the key of a seat's holder, as seats.keys lists it, with --key FILE.",
        )
    return SeatSignature(login=next(iter(held.values()))[0], seats=tuple(held), signature="")


def sign_order(
    payload: bytes, namespace: str, key: str | None, repository: Repository, tree: Tree
) -> SeatSignature:
    signing_key = SigningKey.named(key, repository)
    holder = _holder(signing_key.fingerprint, namespace, tree)
    return holder.model_copy(update={"signature": signing_key.sign([payload], namespace)[0].decode()})


def verify_order(payload: bytes, namespace: str, signature: str, tree: Tree) -> SeatSignature:
    [fingerprint] = signers_of([(payload, signature.encode(errors="replace"))], namespace)
    if fingerprint is None:
        raise ORDER_INVALID.error(
            "The signature does not fit what it is said to sign.", "Have a seat's holder sign it again."
        )
    return _holder(fingerprint, namespace, tree).model_copy(update={"signature": signature})
