"""Verifies a whole chain, and the bundles that it names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from keel_actions.core.digests import digest_of
from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted
from keel_actions.evidence.chain import RESTORE, Chain, Link
from keel_actions.evidence.codes import EVIDENCE_ALTERED, EVIDENCE_MISSING, EVIDENCE_UNANCHORED
from keel_actions.evidence.envelope import bundle_key, chain_prefix, sequence_at, signature_key, trials_prefix
from keel_actions.evidence.events import Release


@dataclass(frozen=True)
class Evidence:
    chain: Chain
    # The head digests that the registry has.
    heads: Sequence[str]
    trust: Callable[[], bytes]
    # False for an export.
    live: bool = True


@dataclass
class _Audited:
    findings: list[Finding] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    trials: int = 0


def _stored_files(link: Link) -> Iterator[tuple[str, str]]:
    agent, event = link.envelope.agent, link.envelope.event
    if isinstance(event, Release) and event.bundle and event.signature:
        yield bundle_key(agent, event.bundle), event.bundle
        yield signature_key(agent, event.signature), event.signature


def _check_stored(chain: Chain, key: str, digest: str) -> Iterator[Finding]:
    data, place = chain.store.get(key), chain.store.locate(key)
    if data is None:
        yield EVIDENCE_MISSING.finding("A file that an envelope names is gone.", RESTORE, path=place)
    elif digest_of(data) != digest:
        yield EVIDENCE_ALTERED.finding("This is not the file that its envelope names.", RESTORE, path=place)


def _sequences(chain: Chain, audited: _Audited) -> Iterator[int]:
    expected = 1
    for key in chain.store.keys(chain_prefix(chain.agent)):
        if (number := sequence_at(chain.agent, key)) is None:
            place = chain.store.locate(key)
            audited.findings.append(
                EVIDENCE_ALTERED.finding("This is no envelope's name.", RESTORE, path=place)
            )
            continue
        if number > expected:
            message = f"The chain skips from envelope {expected - 1} to {number}."
            audited.findings.append(EVIDENCE_MISSING.finding(message, RESTORE, path=chain.place(expected)))
        expected = number + 1
        yield number


def _audit_chain(chain: Chain) -> _Audited:
    audited = _Audited()
    stored: dict[str, str] = {}
    last: Link | None = None
    for sequence in _sequences(chain, audited):
        try:
            link = chain.read(sequence)
            audited.digests.append(link.digest)
            stored.update(_stored_files(link))
            before, last = last, link
            # After a gap or a bad envelope, which has its own finding, there is nothing to follow.
            if (before.envelope.sequence if before else 0) == sequence - 1:
                chain.refuse_break(before, link)
        except KeelError as error:
            audited.findings.extend(error.findings)
    for key, digest in stored.items():
        audited.findings.extend(_check_stored(chain, key, digest))
    for key in chain.store.keys(trials_prefix(chain.agent)):
        try:
            chain.trial(key)
            audited.trials += 1
        except KeelError as error:
            audited.findings.extend(error.findings)
    return audited


def _unreached(head: str) -> Finding:
    return EVIDENCE_MISSING.finding(
        f"No chain reaches the head {head}: an end was cut off or replaced.", RESTORE
    )


def _check_anchor(evidence: Evidence, audited: _Audited, given: set[str]) -> Iterator[Finding]:
    """A head digest kept elsewhere is what shows a tail that was cut off."""
    agent, digests = evidence.chain.agent, audited.digests
    yield from (_unreached(head) for head in evidence.heads if head not in digests)
    # An export's keys come with it, so nothing vouches for what follows the given head.
    pinned = (
        evidence.heads
        or (digests and digests[-1] in given)
        or (evidence.live and given.intersection(digests))
    )
    if not pinned and (digests or not audited.trials):
        yield EVIDENCE_UNANCHORED.finding(
            f"No head digest pins the end of {agent}'s chain, so a cut or an addition would not show."
            if digests
            else f"There is no envelope of {agent}.",
            "Give the digest that the registry has, or that you noted: --head-digest DIGEST",
        )


def verify_all(found: Sequence[Evidence], given_heads: Sequence[str]) -> Report:
    findings: list[Finding] = []
    rows, heads, total = [], {}, 0
    unseen = set(given_heads)
    for evidence in found:
        audited = _audit_chain(evidence.chain)
        findings += [*audited.findings, *_check_anchor(evidence, audited, set(given_heads))]
        unseen.difference_update(audited.digests)
        head = heads[evidence.chain.agent] = audited.digests[-1] if audited.digests else ""
        total += len(audited.digests) + audited.trials
        rows.append([evidence.chain.agent, str(len(audited.digests)), str(audited.trials), head])
    return Report(
        "Audit",
        list(dict.fromkeys([*findings, *map(_unreached, sorted(unseen))])),
        headline=f"{counted(total, 'envelope')} verified",
        tables=[Table("Evidence", ["Agent", "In the chain", "Pull requests", "Head digest"], rows)],
        data={"envelopes": total, "head_digests": heads},
    )
