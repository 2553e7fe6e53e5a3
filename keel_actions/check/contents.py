"""Everything that the check asks of one tree, whatever changed. Nothing in the tree is imported or run."""

from datetime import date

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.requirements import read_requirements
from keel_actions.check.goldens import golden_findings
from keel_actions.check.paths import path_findings
from keel_actions.check.pins import manifest_findings
from keel_actions.check.write_tools import write_tool_findings
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.core.tiers import Tier
from keel_actions.core.tree import Tree
from keel_actions.policy.platform import Platform
from keel_actions.seats.blobs import preloaded
from keel_actions.seats.snapshot import Snapshot

_READ_FOLDERS = ("goldens/", "rules/", "tools/", "data/")


def files_of(head: Tree, changed: list[str]) -> AgentFiles:
    """With what the check will read fetched in one go."""
    read = [path for path in head.entries if "/" not in path or path.startswith(_READ_FOLDERS)]
    return AgentFiles(preloaded(head, dict.fromkeys([*read, *changed])))


def check_contents(head: Snapshot, platform: Platform, tier: Tier, today: date) -> Report:
    files = head.files
    if files.manifest_path not in head.tree.entries:
        _ = files.manifest
        return Report("", [*files.problems, *path_findings(head.tree)])
    files.read_everything()
    findings = [
        *head.seat_findings,
        *path_findings(head.tree),
        *manifest_findings(head, platform, today),
        *golden_findings(files, platform),
        *write_tool_findings(files),
    ]
    try:
        read_requirements(head.tree)
    except KeelError as error:
        findings += error.findings
    templates = Report("")
    if paths := head.tree.under("infra"):
        from keel_actions.baselines.judge import judge_templates

        try:
            templates = judge_templates(head.tree.read_all(paths), platform.baselines, tier)
        except KeelError as error:
            findings += error.findings
    findings = [*files.problems, *findings, *templates.findings]
    return Report("", findings, notes=templates.notes, tables=templates.tables)
