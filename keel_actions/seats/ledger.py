"""What a change does to rulings/, and which of the rulings that it adds count."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from keel_actions.core.findings import Code, Finding
from keel_actions.core.text import listed, shown
from keel_actions.core.tree import Tree
from keel_actions.seats import codes
from keel_actions.seats.change import Change
from keel_actions.seats.owners import Item
from keel_actions.seats.roster import Roster
from keel_actions.seats.ruling import MAX_RULING_BYTES, NAMESPACE, SIGNATURE, Ruling, read_ruling

# ssh.signers_of, or a cache in front of it.
Signers = Callable[[Sequence[tuple[bytes, bytes]], str], Sequence[str | None]]

SIGN = '  keel rule -m "why this is right"'
_SIGN_AGAIN = f"Delete it and its {SIGNATURE}, and have the seat's holder run:\n{SIGN}"


@dataclass
class Ledger:
    counted: list[Ruling] = field(default_factory=list)
    # Each with the items that are no longer as it covers them.
    stale: list[tuple[Ruling, list[Item]]] = field(default_factory=list)
    # Earlier rulings that the change edits or deletes.
    lost: list[str] = field(default_factory=list)
    # Files that must not land: lost rulings, and whatever is not an intact ruling.
    damage: list[Finding] = field(default_factory=list)
    # Intact rulings that have no force here. Once landed they can only stay.
    refused: list[Finding] = field(default_factory=list)


def _signed_pair(tree: Tree, path: str) -> tuple[bytes, bytes] | None:
    pair = (path, path + SIGNATURE)
    if any(each not in tree.entries or tree.entries[each].size > MAX_RULING_BYTES for each in pair):
        return None
    text, signature = ((tree.read(each) or b"").replace(b"\r\n", b"\n") for each in pair)
    return text, signature


def read_ledger(change: Change, roster: Roster, signers: Signers) -> Ledger:
    ledger = Ledger()
    before, after = change.before.tree, change.after.tree
    old, new = (
        {path: pair for path in change.rulings if (pair := _signed_pair(tree, path))}
        for tree in (before, after)
    )
    pairs = list({*old.values(), *new.values()})
    signer = dict(zip(pairs, signers(pairs, NAMESPACE), strict=True))
    for path in change.rulings:
        # What is not an intact ruling may be taken away, or a stray push could never be undone.
        if path in old and signer[old[path]]:
            if new.get(path) != old[path]:
                ledger.lost.append(path)
                ledger.damage.append(_lost(path, "edited" if path in new else "deleted"))
        elif path in new:
            _enter(ledger, change, roster, path, new[path][0], signer[new[path]])
        elif path in after.entries or path + SIGNATURE in after.entries:
            ledger.damage.append(_unpaired(after, path))
    return ledger


def _lost(path: str, how: str) -> Finding:
    return codes.RULING_LOST.finding(
        f"This earlier ruling was {how}. Rulings stay as they are, also when their change is reverted.",
        f"This puts it back:\n{SIGN}",
        path=path,
    )


def _unpaired(tree: Tree, path: str) -> Finding:
    if path in tree.entries and tree.entries[path].size <= MAX_RULING_BYTES:
        with suppress(ValueError):
            read_ruling(path, (tree.read(path) or b"").replace(b"\r\n", b"\n"))
            return codes.RULING_UNSIGNED.finding(
                "This ruling has no signature.",
                f"Commit the {SIGNATURE} file beside it. If there is none, delete it and run:\n{SIGN}",
                path=path,
            )
    return codes.RULING_INVALID.finding(
        f"This is not a ruling with its signature, of at most {MAX_RULING_BYTES >> 20} MiB.",
        "Move it elsewhere or delete it: rulings/ holds only what `keel rule` writes.",
        path=path if path in tree.entries else path + SIGNATURE,
    )


def _enter(ledger: Ledger, change: Change, roster: Roster, path: str, text: bytes, key: str | None) -> None:
    if key is None:
        message = "The signature does not fit this ruling: one of the two was edited after signing."
        ledger.damage.append(codes.RULING_EDITED.finding(message, _SIGN_AGAIN, path=path))
        return
    try:
        ruling = read_ruling(path, text)
    except ValueError as error:
        message = f"This is not a ruling that this Keel can read: {error}."
        ledger.refused.append(codes.RULING_INVALID.finding(message, _SIGN_AGAIN, path=path))
        return
    moved = [item for item, digests in ruling.covers.items() if change.items.get(item) != digests]
    refusal = _misplaced(change, ruling, path) or (
        None if moved else _wrong_signer(change, roster, ruling, key)
    )
    if refusal:
        code, message = refusal
        ledger.refused.append(code.finding(message, _SIGN_AGAIN, path=path, seat=ruling.heading.seat))
    elif moved:
        ledger.stale.append((ruling, moved))
    else:
        ledger.counted.append(ruling)


def _misplaced(change: Change, ruling: Ruling, path: str) -> tuple[Code, str] | None:
    agent = change.authority.manifest.name
    if path != ruling.path or path in change.base_entries:
        return codes.RULING_REUSED, f"This is {shown(ruling.path)} over again, and a ruling counts once."
    if ruling.heading.agent != agent:
        return codes.RULING_FOREIGN, f"This ruling is for {shown(ruling.heading.agent)}, not for {agent}."
    return None


def _wrong_signer(change: Change, roster: Roster, ruling: Ruling, key: str) -> tuple[Code, str] | None:
    seat, login = ruling.heading.seat, ruling.heading.login
    if login in roster.seats_of(key).get(seat, ()):
        return None
    if login in roster.logins_of(key):
        cause = f"{login} does not hold {seat} on the protected branch"
    elif login in change.after.roster.logins_of(key):
        cause = f"The key of {login} is one that this same change adds"
    else:
        cause = f"The key {key} is not one of {shown(login)} on the protected branch"
    return codes.RULING_SIGNER, f"{cause}. The seat is held by {listed(roster.of(seat), 'or') or 'nobody'}."
