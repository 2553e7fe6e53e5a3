"""The seats that own an agent's files, and the logins that hold them."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from keel_actions.core.model import as_typed


class Seat(StrEnum):
    PRODUCT = "product"
    RULE_OWNER = "rule-owner"
    DATA_OWNER = "data-owner"
    TOOL_OWNER = "tool-owner"
    THRESHOLD_OWNER = "threshold-owner"
    SECURITY = "security"
    ENGINEERING = "engineering"


def seat_spelling(typed: Any) -> Any:
    """`Data Owner` and `data_owner` are `data-owner`."""
    return "-".join(typed.lower().replace("_", " ").split()) if isinstance(typed, str) else typed


def login_spelling(typed: Any) -> Any:
    """`@Mara` is `mara`: GitHub logins ignore case."""
    text = as_typed(typed)
    return text.strip().removeprefix("@").lower() if isinstance(text, str) else text


SeatName = Annotated[Seat, BeforeValidator(seat_spelling)]
Login = Annotated[
    str, Field(pattern=r"^@?[A-Za-z0-9][A-Za-z0-9._+@-]{0,99}$"), BeforeValidator(login_spelling)
]
