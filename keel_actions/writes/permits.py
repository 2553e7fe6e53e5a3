"""Whether a permit lets this proposal run now."""

from collections.abc import Iterator
from datetime import datetime

from keel_actions.core.digests import canonical
from keel_actions.core.findings import Finding
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed
from keel_actions.evidence.permit import Permit
from keel_actions.harness.proposals import Proposal, Stamp
from keel_actions.release.codes import SEAT_NOT_HELD
from keel_actions.seats.records import SeatSignature
from keel_actions.writes.codes import PERMIT_EXPIRED, PERMIT_INVALID, STATE_DRIFTED

PERMIT_NAMESPACE, REJECTION_NAMESPACE = "keel-permit", "keel-reject"
_BOUND = {"agent", "environment", "bundle", "action", "target", "arguments", "state"}


def permit_for(proposal: Proposal, reason: str, expires: datetime) -> Permit:
    return Permit(**proposal.model_dump(include=_BOUND), proposal=proposal.id, expires=expires, reason=reason)


def seat_objections(signer: SeatSignature, seat: Seat, holders: tuple[str, ...]) -> Iterator[Finding]:
    if seat not in signer.seats:
        yield SEAT_NOT_HELD.finding(
            f"This write takes the {seat} seat, and {signer.login} does not hold it.",
            f"Ask {listed(holders, 'or')} to run keel approve.",
            seat=seat,
        )


def permit_objections(permit: Permit, proposal: Proposal, now: datetime) -> Iterator[Finding]:
    sign_anew = f"Sign one for this proposal: keel approve {proposal.id} -m TEXT"
    given, due = permit.model_dump(mode="json"), permit_for(proposal, permit.reason, permit.expires)
    # As bytes, in which true is not 1.
    if other := [
        key for key, it in due.model_dump(mode="json").items() if canonical(it) != canonical(given[key])
    ]:
        yield PERMIT_INVALID.finding(
            f"The permit differs from the proposal in its {listed(other)}.", sign_anew
        )
    if now >= permit.expires:
        yield PERMIT_EXPIRED.finding(
            f"The permit expired at {permit.expires:%Y-%m-%d %H:%M:%S %Z}.", sign_anew
        )


def drift(proposal: Proposal, now: Stamp) -> Iterator[Finding]:
    then = proposal.state
    if now != then:
        how = (
            f"Its version was {then.version}, and is {now.version}."
            if now.version != then.version
            else f"Its version is still {now.version}, and its digest differs."
        )
        yield STATE_DRIFTED.finding(
            f"{proposal.target} has changed since the write was proposed. {how}",
            f"Ask the agent again, and close this one: keel reject {proposal.id} -m TEXT",
        )
