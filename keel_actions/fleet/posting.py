"""What the App shows on a pull request: check runs and one comment, each written only if it would differ."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from keel_actions.core.digests import digest_of_json
from keel_actions.core.findings import Finding, Verdict
from keel_actions.core.report import Report
from keel_actions.core.text import printable, shortened
from keel_actions.core.tiers import Effect
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.round import Round
from keel_actions.github.markdown import inline, paragraphs
from keel_actions.github.summary import render
from keel_actions.seats.ledger import SIGN

_LEVELS = {Effect.BLOCK: "failure", Effect.WARN: "warning", Effect.NOTE: "notice"}
_MAX_SUMMARY = 65_535
_MAX_ANNOTATIONS = 50
_MAX_MENTIONS = 20
_GITHUB_LOGIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,38}")


def _annotation(report: Report, finding: Finding) -> dict[str, Any]:
    return {
        "path": printable(finding.path or ""),
        "start_line": finding.line or 1,
        "end_line": finding.line or 1,
        "annotation_level": _LEVELS[report.effect(finding)],
        "title": finding.code,
        "message": printable(shortened(f"{finding.message}\n{finding.fix}", 4000)),
    }


def check_run(name: str, report: Report, *, waiting: bool = False) -> dict[str, Any]:
    """UNMEASURED fails, since GitHub passes `neutral`. A wait must not: a merge queue would eject it."""
    placed = [each for each in dict.fromkeys([*report.blocking, *report.findings]) if each.path]
    cause = report.blocking[0].message if report.blocking else report.headline
    conclusion = "success" if report.verdict is Verdict.GREEN else "failure"
    run = {
        "name": name,
        **({"status": "in_progress"} if waiting else {"status": "completed", "conclusion": conclusion}),
        "output": {
            "title": shortened(" ".join(printable(f"{report.verdict}: {cause}").split()), 200),
            "summary": render(report, _MAX_SUMMARY),
            "annotations": [
                _annotation(report, each) for each in placed[: 0 if waiting else _MAX_ANNOTATIONS]
            ],
        },
    }
    return {**run, "external_id": digest_of_json(run)}


def post_checks(fleet: Round, agent: Enrolment, commit: str, runs: Sequence[Mapping[str, Any]]) -> None:
    app, path = fleet.app, fleet.remote(agent).path
    listed = app.all(f"{path}/commits/{commit}/check-runs", "check_runs", app_id=app.id)
    newest = {each["name"]: each for each in sorted(listed, key=lambda each: each["id"])}
    for run in runs:
        last = newest.get(run["name"])
        if last and all(last[key] == run.get(key) for key in ("external_id", "status", "conclusion")):
            continue
        deed = f"post {run['name']} on {commit[:12]}: {run.get('conclusion', 'waiting')}"
        if last and last["status"] != "completed":
            fleet.do(agent.name, deed, app.write, "PATCH", f"{path}/check-runs/{last['id']}", run)
        else:
            # A new run, since a finished one would keep its old annotations.
            fleet.do(agent.name, deed, app.write, "POST", f"{path}/check-runs", {**run, "head_sha": commit})


def _comment(check: Report) -> str:
    if not (awaited := check.data.get("awaited")):
        failing = " platform-check says what to mend first." if check.blocking else ""
        return f"No ruling is awaited.{failing}"
    lines = [
        f"- **{seat}**: "
        + ", ".join(
            f"@{login}" if _GITHUB_LOGIN.fullmatch(login) else inline(login)
            for login in logins[:_MAX_MENTIONS]
        )
        for seat, logins in awaited.items()
    ]
    how = f"platform-check says what for. To rule, run this on the branch, commit and push:\n{SIGN}"
    return "\n".join(["This change awaits a ruling from:", "", *lines, "", paragraphs(how)])


def post_comment(fleet: Round, agent: Enrolment, number: int, check: Report) -> None:
    """The App's own is known by its author: anyone can copy a marker, and a writer can edit one away."""
    app, issues, body = fleet.app, f"{fleet.remote(agent).path}/issues", _comment(check)
    comments = app.all(f"{issues}/{number}/comments")
    own = [each for each in comments if (each.get("performed_via_github_app") or {}).get("id") == app.id]
    if not own and check.data.get("awaited"):
        path = f"{issues}/{number}/comments"
        fleet.do(agent.name, f"comment on #{number}", app.write, "POST", path, {"body": body})
    elif own and own[0]["body"] != body:
        path = f"{issues}/comments/{own[0]['id']}"
        fleet.do(agent.name, f"update the comment on #{number}", app.write, "PATCH", path, {"body": body})
