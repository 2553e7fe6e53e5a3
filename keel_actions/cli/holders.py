"""Where the first change's seats and keys can be verified."""

import os
from collections.abc import Callable

from keel_actions.check.change import Vouch
from keel_actions.cli.options import in_actions
from keel_actions.core.files import PACKAGE


def _in_inventory() -> str | None:
    """In Actions, Keel runs from the platform's repository, beside its inventory."""
    from keel_actions.fleet.inventory import load_fleet

    for each in load_fleet(PACKAGE.parent).values():
        same_id = str(each.repository_id) == os.environ.get("GITHUB_REPOSITORY_ID")
        if same_id or each.repository.lower() == os.environ["GITHUB_REPOSITORY"].lower():
            return each.security_holder
    return None


def github_vouch(enrolled: Callable[[], str | None] = lambda: None) -> Vouch | None:
    """None outside Actions. `enrolled` is asked first: the released inventory may not have the agent yet."""
    if not in_actions():
        return None
    from keel_actions.check.trust import vouch_by
    from keel_actions.github.people import People

    return vouch_by(
        lambda login: People.of_run(os.environ).published_signing_keys(login),
        lambda login: People.of_run(os.environ).can_write(login),
        lambda: enrolled() or _in_inventory(),
    )
