"""Where the first change's seats and keys can be verified."""

import os

from keel_actions.check.change import Vouch
from keel_actions.cli.options import in_actions
from keel_actions.core.files import PACKAGE


def github_vouch() -> Vouch | None:
    """Only in Actions, where Keel runs from the platform's repository, beside its inventory."""
    if not in_actions():
        return None
    from keel_actions.check.trust import vouch_by
    from keel_actions.fleet.inventory import load_fleet
    from keel_actions.github.people import People

    def enrolled() -> str | None:
        for each in load_fleet(PACKAGE.parent).values():
            same_id = str(each.repository_id) == os.environ.get("GITHUB_REPOSITORY_ID")
            if same_id or each.repository.lower() == os.environ["GITHUB_REPOSITORY"].lower():
                return each.security_holder
        return None

    return vouch_by(
        lambda login: People.of_run(os.environ).published_signing_keys(login),
        lambda login: People.of_run(os.environ).can_write(login),
        enrolled,
    )
