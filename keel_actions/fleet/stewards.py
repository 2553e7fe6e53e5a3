"""What a release loosens in platform.yaml, and the two stewards' rulings that this takes."""

import secrets
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from keel_actions import __version__
from keel_actions.core.digests import digest_of_json
from keel_actions.core.documents import dotted, load_yaml
from keel_actions.core.findings import Finding
from keel_actions.core.report import Table
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed, shown
from keel_actions.core.tiers import strictest
from keel_actions.core.tree import Tree
from keel_actions.fleet.codes import STEWARDS_MISSING
from keel_actions.policy.platform import Platform, Stage
from keel_actions.seats.codes import NOT_SEATED
from keel_actions.seats.keys import SeatKey
from keel_actions.seats.loosening.found import (
    ABSENT,
    Comparison,
    Step,
    Where,
    falls,
    fields,
    grows,
    keeps_entries,
    neutral,
    rises,
    unless,
)
from keel_actions.seats.loosening.rules import compare_rule
from keel_actions.seats.owners import RULINGS, Item
from keel_actions.seats.roster import stewards_of
from keel_actions.seats.ruling import SIGNATURE, Digests, Heading, Ruling, read_ruling
from keel_actions.seats.ssh import SigningKey, signers_of

POLICY = "platform.yaml"
# Not an agent's, so that neither kind of ruling can pass for the other.
_NAMESPACE = "keel-release"
_NEEDED = 2


def _matched(name: Callable[[Any], str] | None, compare: Comparison, *, may_go: bool) -> Comparison:
    """Either entries may go and not come, like approvals, or come and not go, like rules."""

    def by_name(entries: Any) -> list[tuple[Any, Any]]:
        return [(name(each), each) for each in entries] if name else list(entries.items())

    def matched(where: Where, before: Any, after: Any) -> Iterator[Step]:
        # Each entry of a repeated name is compared, so a second one cannot hide behind the first.
        if may_go:
            old = dict(reversed(by_name(before)))
            pairs = [(key, old.get(key, ABSENT), new) for key, new in by_name(after)]
        else:
            new = dict(by_name(after))
            pairs = [(key, each, new.get(key, ABSENT)) for key, each in by_name(before)]
        for key, was, now in pairs:
            unmatched = was is ABSENT or now is ABSENT
            yield from [Step((*where, key), was, now)] if unmatched else compare((*where, key), was, now)

    return matched


_shrinks = unless(lambda before, after: {*after} <= {*before})
_model = fields({"regions": _shrinks, "profiles": _shrinks, "end_of_life": falls, "successor": neutral})
_environment = fields({"tier": unless(lambda before, after: strictest([before, after]) is after)})
_policy = fields(
    {
        "stage": unless(lambda before, after: [*Stage].index(after) > [*Stage].index(before)),
        "environments": _matched(None, _environment, may_go=True),
        "models": _matched(lambda each: each.id, _model, may_go=True),
        "end_of_life_warning_days": rises,
        "guardrails": _matched(
            lambda each: f"{each.id}:{each.version}", fields({"until": falls}), may_go=True
        ),
        "stewards": unless(lambda before, after: {*before} == {*after}),
        "rules": _matched(lambda each: each.id, compare_rule, may_go=False),
        "baselines": fields({"severities": keeps_entries, "items": grows}),
    }
)


def released_tag(refs: Container[str]) -> str | None:
    """The major tag that a release is compared with. A new major version is compared with the one before."""
    tags = (f"refs/tags/v{major}" for major in range(int(__version__.partition(".")[0]), 0, -1))
    return next((tag for tag in tags if tag in refs), None)


def policy_in(tree: Tree) -> Platform:
    return load_yaml(Platform, POLICY, tree.read(POLICY) or b"", mentions=200)


def _text(value: Any) -> str:
    return "nothing" if value is ABSENT else shown(to_jsonable_python(value), 500)


@dataclass(frozen=True)
class PolicyChange:
    """From the released tree to the one that would be released."""

    released: Tree
    head: Tree

    @cached_property
    def _sides(self) -> tuple[Platform, Platform]:
        return policy_in(self.released), policy_in(self.head)

    @cached_property
    def loosened(self) -> list[Step]:
        return list(_policy((), *self._sides))

    @property
    def table(self) -> Table:
        rows = [(dotted(step.where), _text(step.before), _text(step.after)) for step in self.loosened]
        return Table(f"What loosens in {POLICY}", ("Where", "Before", "After"), rows)

    @cached_property
    def _covers(self) -> dict[Item, Digests]:
        dumps = [side.model_dump(mode="json", exclude_defaults=True) for side in self._sides]
        return {
            Item(POLICY, key): Digests(*(digest_of_json(dump.get(key)) for dump in dumps))
            for key in dict.fromkeys(str(step.where[0]) for step in self.loosened)
        }

    @cached_property
    def _stewards(self) -> frozenset[SeatKey]:
        """The released ones. Only while there are not two do those that the release names count as well."""
        released, named = map(stewards_of, self._sides)
        return released if len({each.login for each in released}) >= _NEEDED else released | named

    def _holds(self, login: str, fingerprint: str | None) -> bool:
        return any((each.login, each.key.fingerprint) == (login, fingerprint) for each in self._stewards)

    @cached_property
    def rulings(self) -> list[tuple[Ruling, str]]:
        """Those that are new since the release and a steward signed, each with its key."""
        paths = [
            path
            for path in self.head.under(RULINGS)
            if path not in self.released.entries and path + SIGNATURE in self.head.entries
        ]
        files = self.head.read_all([*paths, *(path + SIGNATURE for path in paths)])
        files = {path: data.replace(b"\r\n", b"\n") for path, data in files.items()}
        keys = signers_of([(files[path], files[path + SIGNATURE]) for path in paths], _NAMESPACE)
        found = []
        for path, key in zip(paths, keys, strict=True):
            with suppress(ValueError):
                ruling = read_ruling(path, files[path])
                heading = ruling.heading
                is_ours = (ruling.path, heading.agent) == (path, self._sides[1].repository)
                if key and is_ours and self._holds(heading.login, key):
                    found.append((ruling, key))
        return found

    def findings(self) -> Iterator[Finding]:
        standing = {each.login for each in stewards_of(self._sides[0])}
        for item, digests in self._covers.items():
            signed = [
                (each.heading.login, key) for each, key in self.rulings if each.covers.get(item) == digests
            ]
            logins, keys = {login for login, _ in signed}, {key for _, key in signed}
            if min(len(logins), len(keys)) < _NEEDED or (standing and not standing & logins):
                others = listed(sorted({each.login for each in self._stewards} - logins), "or")
                yield STEWARDS_MISSING.finding(
                    f"This release loosens {item.field}, which takes two stewards with two keys."
                    f" Signed: {listed(sorted(logins)) or 'nobody'}.",
                    f"Ask {others or 'two stewards, named in platform.yaml,'} to run this, and merge what it"
                    ' writes:\n  keel fleet rule -m "why this is right"',
                    path=POLICY,
                )

    def signed_by(self, key: SigningKey, reason: str, today: date) -> dict[str, bytes]:
        """A ruling and its signature, by path."""
        login = min(
            (each.login for each in self._stewards if self._holds(each.login, key.fingerprint)), default=""
        )
        if not login:
            raise NOT_SEATED.error(
                f"The key {key.fingerprint} is not a steward's in the released {POLICY}.",
                "Name a steward's key with --key FILE.",
            )
        heading = Heading(
            format=1,
            id=f"{today}-steward-{secrets.token_hex(8)}",
            agent=self._sides[1].repository,
            seat=Seat.SECURITY,
            login=login,
        )
        ruling = Ruling(heading, self._covers, reason)
        (signature,) = key.sign([ruling.written()], _NAMESPACE)
        return {ruling.path: ruling.written(), ruling.path + SIGNATURE: signature}
