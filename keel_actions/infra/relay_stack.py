"""The stack of the webhook relay."""

from pathlib import Path

from keel_actions.infra.stack import Stack, account_values, make_stack
from keel_actions.targets.aws.names import FLEET_WORKFLOW, Names

RELAY_STACK = "keel-relay"


def relay_stacks(names: Names) -> list[Stack]:
    """In the audit account, where no agent can declare its secrets as its own. None without an App."""
    if names.platform.app_id is None:
        return []
    workflow = f"repos/{names.platform.repository}/actions/workflows/{Path(FLEET_WORKFLOW).name}"
    values = {
        **account_values(names, names.aws.audit_account),
        "dispatch_url": f"https://api.github.com/{workflow}/dispatches",
        "platform_branch": names.aws.default_branch,
        "relay_source": Path(__file__).with_name("relay.py").read_text(),
    }
    return [make_stack(RELAY_STACK, "relay", values)]
