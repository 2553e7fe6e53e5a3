"""Which seat owns each file and each field of the manifest."""

from typing import NamedTuple

from keel_actions.agent.files import ANSWER_SCHEMA, MANIFEST, THRESHOLDS
from keel_actions.core.seat import Seat
from keel_actions.core.text import printable

KEYS = "seats.keys"
RULINGS = "rulings"

FOLDERS = {
    "docs": Seat.PRODUCT,
    "rules": Seat.RULE_OWNER,
    "goldens": Seat.DATA_OWNER,
    "data": Seat.DATA_OWNER,
    "tools": Seat.TOOL_OWNER,
    ".github": Seat.SECURITY,
    "infra": Seat.SECURITY,
}
FILES = {
    "readme.md": Seat.PRODUCT,
    "license": Seat.PRODUCT,
    ANSWER_SCHEMA: Seat.TOOL_OWNER,
    **dict.fromkeys(THRESHOLDS, Seat.THRESHOLD_OWNER),
    KEYS: Seat.SECURITY,
}
FIELDS = {
    **dict.fromkeys(("name", "description", "rollout"), Seat.PRODUCT),
    "guardrail": Seat.RULE_OWNER,
    **dict.fromkeys(("model", "max_tokens_per_session"), Seat.THRESHOLD_OWNER),
    **dict.fromkeys(("seats", "environments", "endpoint_allowlist", "access", "secrets"), Seat.SECURITY),
    **dict.fromkeys(("version", "platform_version", "entrypoint", "env"), Seat.ENGINEERING),
}


class Item(NamedTuple):
    """What a ruling covers: a file, or one field of the manifest."""

    path: str
    field: str | None = None

    def __str__(self) -> str:
        return printable(self.path if self.field is None else f"{self.field} in {self.path}")


def manifest_item(field: str) -> Item:
    """The same item whichever way the manifest's name ends."""
    return Item(MANIFEST[0], field)


def owner_of(item: Item) -> Seat:
    if item.field is not None:
        return FIELDS.get(item.field, Seat.SECURITY)
    # A Mac or Windows checkout does not tell Goldens/ from goldens/.
    path = item.path.casefold()
    if path.rpartition("/")[2] == ".gitattributes":
        return Seat.SECURITY
    top, slash, _ = path.partition("/")
    return (FOLDERS if slash else FILES).get(top, Seat.ENGINEERING)


def seconds_of(owner: Seat) -> list[Seat]:
    """Never engineering: who feels the pain of a strict test does not get to relax it."""
    return [seat for seat in Seat if seat not in (owner, Seat.ENGINEERING)]
