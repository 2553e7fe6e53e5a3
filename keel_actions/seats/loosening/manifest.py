"""The manifest's guardrail, limits, seats, environments and reach, and the keys."""

from collections.abc import Iterator, Mapping, Sequence

from keel_actions.core.seat import Seat
from keel_actions.core.tiers import strictest
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import Change
from keel_actions.seats.keys import SeatKey
from keel_actions.seats.loosening.found import (
    ABSENT,
    Comparison,
    Found,
    Step,
    Where,
    any_change,
    falls,
    fields,
    found,
    unless,
)
from keel_actions.seats.owners import KEYS, Item

# A swap of model or code is measured by the eval gate.
_ONE_KEY = {"name", "description", "rollout", "model", "version", "platform_version", "entrypoint", "env"}
_REACH = "the agent's reach"


def _seats(
    where: Where, before: Mapping[Seat, Sequence[str]], after: Mapping[Seat, Sequence[str]]
) -> Iterator[Step]:
    for seat, logins in before.items():
        if logins and {*logins} != {*after.get(seat, ())}:
            yield Step((*where, seat.value), logins, after.get(seat, ()))


def _within(before: Sequence[str], after: Sequence[str]) -> bool:
    """Each address was there, or lies under one that was."""
    folders = tuple(f"{address.rstrip('/')}/" for address in before)
    return all(new in before or (new.startswith(folders) and ".." not in new) for new in after)


def _secrets(
    where: Where, before: Mapping[str, Mapping[str, str]], after: Mapping[str, Mapping[str, str]]
) -> Iterator[Step]:
    for variable, names in after.items():
        if not names.items() <= before.get(variable, {}).items():
            yield Step((*where, variable), before.get(variable, ABSENT), names)


def _comparisons(platform: Platform) -> dict[str, tuple[str, Comparison]]:
    def keeps_tier(before: Sequence[str], after: Sequence[str]) -> bool:
        return strictest([platform.tier_of(before), platform.tier_of(after)]) is platform.tier_of(after)

    shrinks = unless(lambda before, after: {*after} <= {*before})
    reach = fields({"dynamodb": shrinks, "s3": unless(_within), "http": unless(_within)})
    return {
        "guardrail": ("the guardrail", any_change),
        "max_tokens_per_session": ("the token budget", falls),
        "seats": ("who may rule", _seats),
        "environments": ("the tier", unless(keeps_tier)),
        "endpoint_allowlist": (_REACH, shrinks),
        "access": (_REACH, fields({"read": reach, "write": reach})),
        "secrets": (_REACH, _secrets),
    }


def _by_login(keys: frozenset[SeatKey]) -> dict[str, list[str]]:
    logins: dict[str, list[str]] = {}
    for login, key, namespaces in sorted(keys):
        limit = "" if namespaces == ("*",) else f" for {','.join(namespaces)}"
        logins.setdefault(login, []).append(key.fingerprint + limit)
    return logins


def loosened(change: Change, platform: Platform) -> Iterator[Found]:
    before, after = change.before, change.after
    comparisons = _comparisons(platform)
    for item in change.items:
        if (field := item.field) is None or field in _ONE_KEY:
            continue
        control, compare = comparisons.get(field, ("the manifest", any_change))
        if field in before.unreadable or field not in comparisons:
            steps = [Step((field,), before.fields.get(field, ABSENT), after.fields.get(field, ABSENT))]
        else:
            steps = [*compare((field,), getattr(before.manifest, field), getattr(after.manifest, field))]
        yield from (found(change, control, [item], step) for step in steps)
    if KEYS in change.touched:
        for step in any_change((), _by_login(before.roster.keys), _by_login(after.roster.keys)):
            what = f"The key of {step.where[0]}"
            yield found(change, "who may rule", [Item(KEYS)], step._replace(where=()), what)
