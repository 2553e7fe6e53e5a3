"""An envelope in one line, for people."""

from keel_actions.core.text import listed
from keel_actions.evidence.events import (
    Event,
    Receipt,
    Rejection,
    Release,
    Resume,
    Retirement,
    Rollback,
    Stop,
)


def described(event: Event) -> str:
    match event:
        case Release():
            codes = listed(dict.fromkeys(finding.code for finding in event.findings))
            caveats = event.results.setting.caveats if event.results else []
            where = f" in {event.environment}" if event.environment else ""
            logins = listed(dict.fromkeys(ruling.login for ruling in event.rulings), limit=100)
            parts = [f"{event.verdict} for {event.commit[:12]}{where}", logins and f"ruled by {logins}"]
            return "; ".join(filter(None, [*parts, codes, *caveats]))
        case Rollback():
            return f"{event.environment} back to {event.release}, by {event.signed.login}: {event.reason}"
        case Retirement():
            return f"{listed(event.environments)}, by {event.commit[:12]}"
        case Stop():
            return event.note
        case Resume():
            return f"{event.signed.login}: {event.reason}"
        case Receipt(permit=permit):
            what = f"{permit.action} on {permit.target} in {permit.environment}"
            return f"{event.outcome}: {what}, permitted by {event.signed.login}"
        case Rejection():
            return f"proposal {event.proposal}, by {event.signed.login}: {event.reason}"
