"""Proposals and receipts, as people and scripts read them."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from keel_actions.core.findings import Finding, KeelError
from keel_actions.core.report import Report, Table
from keel_actions.core.text import counted, listed, shown
from keel_actions.evidence.describe import described
from keel_actions.evidence.events import Outcome, Receipt, Rejection
from keel_actions.harness.proposals import Draft, Proposal
from keel_actions.harness.rules import json_in
from keel_actions.writes import codes
from keel_actions.writes.desk import Desk, Examined
from keel_actions.writes.permits import drift
from keel_actions.writes.records import Decision, SignedPermit
from keel_actions.writes.subject import Reading

TITLE = "Write"
_READERS = 8
_NEVER_AGAIN = "Keel never runs it again. Look at the target; for another try, ask the agent again."


def _lines(rows: dict[str, Any]) -> str:
    """Each value whole and on one line, so that none can pose as another or hide its end."""
    return "".join(f"{name:<12}{json.dumps(value, ensure_ascii=False)}\n" for name, value in rows.items())


def _call(draft: Draft) -> dict[str, Any]:
    return {"Action": draft.action, "Target": draft.target, "Arguments": draft.arguments}


def examined_text(examined: Examined) -> str:
    proposal, tool = examined.proposal, examined.subject.tool
    heading = f"Proposal {proposal.id} of {proposal.agent} in {proposal.environment}, {proposal.at:%F %R %Z}"
    rows = {
        "Agent says": json_in(examined.subject.masked(proposal.answer)),
        **_call(proposal),
        "State now": examined.reading.state,
        "Must become": tool.expected(proposal.arguments),
    }
    return f"{heading}\n{_lines(rows)}"


def _unknown(proposal: str, cause: str) -> Finding:
    return codes.WRITE_UNKNOWN.finding(
        f"The permit of {proposal} is spent, with no receipt: its write is running, or was cut off. {cause}",
        f"{_NEVER_AGAIN} Then close it:\n  keel reject {proposal} --unknown -m TEXT",
    )


def _read_back(draft: Draft, after: Reading) -> str:
    if after.stamp == draft.state:
        return "The state is as it was before."
    meets = f"lacks the postcondition's {listed(after.unmet)}" if after.unmet else "meets the postcondition"
    return f"The state is now at version {after.stamp.version}, and {meets}."


def receipt_report(receipt: Receipt, after: Reading | None = None) -> Report:
    permit, detail = receipt.permit, receipt.detail or ""
    code, message = {
        Outcome.VERIFIED: (None, ""),
        Outcome.MISMATCH: (codes.WRITE_MISMATCH, f"The state lacks the expected {listed(receipt.unmet)}."),
        Outcome.NOT_RUN: (codes.WRITE_NOT_RUN, "Nothing was written."),
        Outcome.UNKNOWN: (codes.WRITE_UNKNOWN, "It is not known whether the write was made."),
    }[receipt.outcome]
    said = [message, detail, _read_back(permit, after) if after else ""]
    stamps = {"before": permit.state, "after": receipt.after}
    rows = [[when, stamp.version, stamp.digest] for when, stamp in stamps.items() if stamp]
    return Report(
        TITLE,
        [code.finding(" ".join(filter(None, said)), _NEVER_AGAIN)] if code else [],
        headline=described(receipt),
        text=_lines({"State after": after.state} if after else _call(permit)),
        tables=[Table("Receipt", ["State", "Version", "Digest"], rows)],
        data={"id": permit.proposal, "status": receipt.outcome, "receipt": receipt.model_dump(mode="json")},
    )


def rejection_report(rejection: Rejection) -> Report:
    headline = f"proposal {rejection.proposal} is rejected, by {rejection.signed.login}: {rejection.reason}"
    return Report(TITLE, headline=headline, data={"id": rejection.proposal, "status": "rejected"})


def permit_report(signed: SignedPermit) -> Report:
    permit = signed.permit
    return Report(
        TITLE,
        headline=f"permitted until {permit.expires:%F %T %Z}, and not run",
        next_step=f"keel approve {permit.proposal} --run",
        data={"id": permit.proposal, "status": "permitted", "permit": permit.model_dump(mode="json")},
    )


def _decided_report(desk: Desk, proposal: str, decision: Decision) -> Report:
    taken = decision.taken
    if isinstance(taken, Rejection):
        return rejection_report(taken)
    ending = desk.ending(proposal, decision)
    if isinstance(ending, Receipt) and ending.outcome is not Outcome.UNKNOWN:
        return receipt_report(ending)
    after, unread = desk.read_back(taken)
    if isinstance(ending, Receipt):
        report = receipt_report(ending, after)
    else:
        report = Report(
            TITLE,
            [_unknown(proposal, _read_back(taken.permit, after) if after else str(unread))],
            headline=f"{Outcome.UNKNOWN}: {taken.permit.action} on {taken.permit.target}",
            text=_lines(_call(taken.permit) | ({"State now": after.state} if after else {})),
            data={"id": proposal, "status": Outcome.UNKNOWN},
        )
    return replace(report, data={**report.data, "state": after.state if after else None})


def show(desk: Desk, proposal_id: str) -> Report:
    if decision := desk.records.decision(proposal_id):
        return _decided_report(desk, proposal_id, decision)
    examined = desk.examine(proposal_id)
    proposal, seat = examined.proposal, examined.subject.tool.terms.seat
    return Report(
        TITLE,
        list(drift(proposal, examined.reading.stamp)),
        headline=f"waiting for the {seat} seat",
        next_step=f"keel approve {proposal.id} -m TEXT, or keel reject {proposal.id} -m TEXT",
        text=examined_text(examined),
        data={
            "id": proposal.id,
            "status": "open",
            "proposal": proposal.model_dump(mode="json"),
            "state": examined.reading.state,
        },
    )


def _loose_end(desk: Desk, proposal: str) -> Sequence[Finding]:
    try:
        decision = desk.records.decision(proposal)
        if decision and isinstance(decision.taken, SignedPermit) and not desk.ending(proposal, decision):
            return [_unknown(proposal, f"For the state now, run: keel approve {proposal}")]
    except KeelError as error:
        # A record can never be replaced, so a damaged one would hide the list for good.
        return error.findings
    return []


def listing(desk: Desk) -> Report:
    records, ledger = desk.records, desk.journal.ledger
    # Decisions first: one that ends meanwhile is then not taken for unknown.
    decided = records.ids("decisions")
    findings = [each for one in sorted(decided - records.ids("endings")) for each in _loose_end(desk, one)]

    def read(proposal: str) -> Proposal | None:
        try:
            return records.find(proposal)
        except KeelError as error:
            findings.extend(error.findings)
            return None

    with ThreadPoolExecutor(_READERS) as readers:
        found = filter(None, readers.map(read, records.ids("proposals") - decided))
    waiting = sorted(found, key=lambda proposal: proposal.at, reverse=True)
    rows = [
        [
            proposal.id,
            f"{proposal.at:%F %R}",
            proposal.environment,
            "open" if ledger.standing(proposal.environment).bundle == proposal.bundle else "outdated",
            proposal.action,
            shown(proposal.arguments),
        ]
        for proposal in waiting
    ]
    return Report(
        TITLE,
        findings,
        headline=f"{records.agent} has {counted(len(rows), 'proposal')} waiting",
        next_step="see one, with its target's state: keel approve ID" if rows else "",
        tables=[Table("Proposals", ["Id", "UTC", "Environment", "Status", "Action", "Arguments"], rows)],
        data={"proposals": [proposal.model_dump(mode="json") for proposal in waiting]},
    )
