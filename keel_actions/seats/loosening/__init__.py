"""Loosening is whatever Keel cannot show to be neutral or tighter."""

from keel_actions.policy.platform import Platform
from keel_actions.seats.change import Change
from keel_actions.seats.loosening import goldens, manifest, rules, thresholds, tools, workflows
from keel_actions.seats.loosening.found import Found


def find_loosenings(change: Change, platform: Platform) -> list[Found]:
    found = [
        *goldens.loosened(change),
        *thresholds.loosened(change),
        *rules.loosened(change),
        *tools.loosened(change),
        *workflows.loosened(change, platform.repository),
        *manifest.loosened(change, platform),
    ]
    # A file that cannot be read is refused as that, and would only look emptied here.
    unreadable = {problem.path for problem in change.problems()}
    return [each for each in found if each.record.path not in unreadable]
