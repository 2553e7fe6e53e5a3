"""Keel's items, with what the platform adds to them."""

from functools import cache
from pathlib import Path

from keel_actions.baselines.codes import POLICY_INVALID
from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import KeelError
from keel_actions.core.text import nearest
from keel_actions.core.tiers import Severity
from keel_actions.policy.baselines import BaselinePolicy, Item


@cache
def services() -> dict[str, tuple[Item, ...]]:
    files = sorted(Path(__file__).with_name("services").glob("*.yaml"))
    return {file.stem: load_yaml(BaselinePolicy, str(file), file.read_bytes()).items for file in files}


def policy_error(message: str, fix: str) -> KeelError:
    return POLICY_INVALID.error(message, fix, path="platform.yaml")


def items_under(policy: BaselinePolicy) -> list[Item]:
    items = {item.id: item for service in services().values() for item in service}
    for item in policy.items:
        if items.setdefault(item.id, item) is not item:
            raise policy_error(
                f"baselines.items has {item.id}, which is already an item.", "Give it an id of its own."
            )
    rank = list(Severity).index
    for name, severity in policy.severities.items():
        if name not in items:
            raise policy_error(
                f"baselines.severities has no item {name}. The nearest is {nearest(name, items)}.",
                "Correct the name.",
            )
        if rank(severity) > rank(items[name].severity):
            raise policy_error(
                f"baselines.severities lowers {name} from {items[name].severity} to {severity}.",
                "Remove the line: a severity can only be raised.",
            )
        items[name] = items[name].model_copy(update={"severity": severity})
    return list(items.values())
