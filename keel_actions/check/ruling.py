"""Giving rulings: what `keel rule` signs, puts back and clears away."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from keel_actions.check.contents import files_of
from keel_actions.check.paths import path_findings
from keel_actions.check.sides import Sides, last_ruled
from keel_actions.core.files import replace_file
from keel_actions.core.findings import KeelError
from keel_actions.core.seat import Seat
from keel_actions.core.text import listed
from keel_actions.core.tree import Tree
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Platform
from keel_actions.seats.change import Change, is_ruling_path
from keel_actions.seats.codes import NOT_SEATED
from keel_actions.seats.drafting import drafts, held_by
from keel_actions.seats.judge import Judgement, judge
from keel_actions.seats.records import Loosening
from keel_actions.seats.ruling import NAMESPACE, SIGNATURE, Ruling
from keel_actions.seats.ssh import SigningKey, signers_of
from keel_actions.seats.wording import holders


@dataclass(frozen=True)
class Plan:
    judgement: Judgement
    rulings: Sequence[Ruling]
    # For the same content, should the branch land commit by commit and not as one.
    stepwise: Sequence[Ruling]
    loosenings: Sequence[Loosening]
    # The signer's own void rulings that were never committed.
    superseded: Sequence[str]


def _judged(base: Tree, head: Tree, platform: Platform) -> Judgement:
    paths = head.changed_from(base)
    files = files_of(head, paths)
    # Nobody should sign a file that Keel cannot read.
    files.goldens_at(paths)
    _ = files.thresholds, files.rules, files.tools, files.answer_schema
    return judge(Change(base, files, paths=paths), platform, signers_of)


def _not_seated(judgement: Judgement, key: SigningKey, seats: Collection[Seat]) -> KeelError:
    roster = judgement.tally.roster
    who = listed(roster.logins_of(key.fingerprint)) or f"The key {key.fingerprint}"
    where = "" if judgement.change.is_first else " on the protected branch"
    wanted = {seat: roster.of(seat) for seat in seats} or judgement.awaited
    return NOT_SEATED.error(
        f"{who} {f'does not hold {listed(seats)}' if seats else 'holds no seat'}{where}.",
        f"Ask {holders(wanted) or 'a holder'} to rule. A seat or a key counts once the change that gives it"
        " has merged. A steward can rule on a change to nothing but seats and keys.",
    )


def _stepwise_base(repository: Repository, sides: Sides, platform: Platform) -> Tree | None:
    """The branch's own last ruled commit, which a release reaches first after a fast-forward."""
    start = sides.base.commit
    if sides.tip in (None, start) or not any(map(is_ruling_path, sides.head.changed_from(sides.base))):
        return None
    anchor = last_ruled(repository, start, str(sides.tip), platform)
    return repository.tree(anchor) if anchor and anchor != start else None


def _loosenings(judgement: Judgement, rulings: Sequence[Ruling]) -> list[Loosening]:
    covered = {item for ruling in rulings for item in ruling.covers}
    return [each.record for each in judgement.found if not covered.isdisjoint(each.items)]


def plan(
    repository: Repository,
    sides: Sides,
    platform: Platform,
    key: SigningKey,
    *,
    seats: Collection[Seat],
    reason: str,
    today: date,
) -> Plan:
    judgement = _judged(sides.base, sides.head, platform)
    odd_paths = [each for each in path_findings(sides.head) if each.path in judgement.change.touched]
    if obstacles := [*judgement.obstacles, *odd_paths]:
        raise KeelError(*obstacles)
    held = held_by(judgement, key.fingerprint, seats)
    lacking = [seat for seat in seats if seat not in held]
    if lacking or (not held and not judgement.ledger.lost):
        raise _not_seated(judgement, key, lacking)
    rulings = [*drafts(judgement, held, reason, today)]
    stale = {ruling.path for ruling, _ in judgement.ledger.stale if ruling.heading.login in held.values()}
    stepwise: list[Ruling] = []
    loosenings = _loosenings(judgement, rulings)
    if base := _stepwise_base(repository, sides, platform):
        step = _judged(base, sides.head, platform)
        for ruling in rulings:
            if all(step.change.items.get(item) == digests for item, digests in ruling.covers.items()):
                step.tally.add(ruling)
        stepwise += drafts(step, held_by(step, key.fingerprint, seats), reason, today)
        loosenings += _loosenings(step, stepwise)
        stale -= {ruling.path for ruling in step.ledger.counted}
    if stale and sides.tip:
        stale -= repository.tree(sides.tip).entries.keys()
    return Plan(judgement, rulings, stepwise, [*dict.fromkeys(loosenings)], sorted(stale))


def carry_out(plan: Plan, repository: Repository, key: SigningKey) -> None:
    rulings = [*plan.rulings, *plan.stepwise]
    texts = [ruling.written() for ruling in rulings]
    files: dict[str, bytes] = {}
    for ruling, text, signature in zip(
        rulings, texts, key.sign(texts, NAMESPACE) if texts else (), strict=True
    ):
        files |= {ruling.path + SIGNATURE: signature, ruling.path: text}
    lost = [path + end for path in plan.judgement.ledger.lost for end in ("", SIGNATURE)]
    files |= plan.judgement.change.before.tree.read_all(lost)
    for path, data in files.items():
        replace_file(repository.root / path, data, durable=False)
    for path in plan.superseded if rulings else ():
        for end in ("", SIGNATURE):
            (repository.root / (path + end)).unlink(missing_ok=True)
    for ruling in plan.rulings:
        plan.judgement.tally.add(ruling)
