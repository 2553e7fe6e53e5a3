"""The sweep: judges every open pull request and merge-queue head, and posts the verdicts as the App."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from keel_actions.check.change import check_change
from keel_actions.check.codes import HOLDER_UNVERIFIED
from keel_actions.check.sides import find_sides
from keel_actions.core.digests import digest_of_json
from keel_actions.core.failures import explain
from keel_actions.core.findings import KeelError, Nature
from keel_actions.core.report import Report
from keel_actions.fleet import gate, memory
from keel_actions.fleet.app import persistently
from keel_actions.fleet.codes import ENVELOPE_AWAITED
from keel_actions.fleet.inventory import Enrolment
from keel_actions.fleet.memory import Head, Swept
from keel_actions.fleet.posting import check_run, post_checks, post_comment
from keel_actions.fleet.protection import branch_findings, drift_findings, read_ruleset
from keel_actions.fleet.remote import Refs, Remote
from keel_actions.fleet.round import Round
from keel_actions.fleet.ruleset import EVAL_GATE, PLATFORM_CHECK, app_gates_evals
from keel_actions.git.repository import Repository
from keel_actions.policy.platform import Stage

_REFS_AT_ONCE = 8
_NO_ENVELOPES = (
    "With no aws section there are no envelopes. The ruleset takes eval-gate from the caller's workflow,"
    " where a look-alike job is held back only by platform-check's demand for two seats."
)


def _may_change_unseen(check: Report) -> bool:
    """By a key that is published later, or a service that comes back."""
    return any(
        each.nature is Nature.UNKNOWN or each.code == HOLDER_UNVERIFIED.name for each in check.blocking
    )


@dataclass(frozen=True)
class _Sweep:
    """Of one repository. A result sticks to its commit, so the base is always the protected branch."""

    fleet: Round
    agent: Enrolment
    remote: Remote
    refs: Refs

    def _open_heads(self) -> tuple[dict[str, tuple[int, ...]], bool]:
        """Each with its pull requests; and whether the API, which can lag, agrees with git."""
        queue = f"refs/heads/gh-readonly-queue/{self.agent.default_branch}/"
        heads: dict[str, tuple[int, ...]] = {
            sha: () for ref, sha in self.refs.items() if ref.startswith(queue)
        }
        agrees = True
        for pull in self.fleet.app.all(f"{self.remote.path}/pulls", state="open", direction="asc"):
            commit, number = pull["head"]["sha"], pull["number"]
            heads[commit] = (*heads.get(commit, ()), number)
            agrees &= self.refs.get(f"refs/pull/{number}/head") == commit
        return heads, agrees

    def _envelopes(self, tree: str | None) -> tuple[str, ...]:
        return self.fleet.cloud.trials(self.agent.name, tree) if tree and self.fleet.cloud else ()

    def _stands(self, head: Head | None, base: str, pulls: Sequence[int]) -> bool:
        if head is None or (head.base, head.pulls) != (base, pulls):
            return False
        try:
            return self._envelopes(head.tree) == head.envelopes
        except KeelError:
            return False

    def _check(self, clone: Repository, base: str, commit: str) -> tuple[Report, str | None]:
        fleet = self.fleet
        try:
            before, after, _ = find_sides(clone, base, clone.tree(commit), fleet.platform)
            checked = check_change(
                before, after, fleet.platform, today=fleet.today, shipped=False, vouch=fleet.vouch(self.agent)
            )
        except Exception as error:
            # An earlier GREEN must not be left standing.
            return Report(PLATFORM_CHECK, explain(error)), None
        return checked.report, after.oid

    def _gate(self, tree: str) -> tuple[Report, tuple[str, ...] | None]:
        """With the envelopes that it rests on: None if they could not be read."""
        agent, cloud = self.agent, self.fleet.cloud
        try:
            if not (cloud and (keys := self._envelopes(tree))):
                return gate.awaiting(agent, tree), ()
            backend = self.fleet.platform.backend
            return gate.from_envelopes(cloud.chain(agent.name), keys, agent, tree, backend), keys
        except KeelError as error:
            self.fleet.blame(agent, *error.findings)
            return Report(EVAL_GATE, error.findings), None

    def _judge(self, clone: Repository, base: str, commit: str, pulls: tuple[int, ...]) -> Head | None:
        """None if the next sweep must judge it again."""
        check, tree = self._check(clone, base, commit)
        runs = [check_run(PLATFORM_CHECK, check)]
        envelopes: tuple[str, ...] | None = ()
        if not app_gates_evals(self.fleet.platform):
            tree = None
        elif answer := gate.without_eval(check):
            runs.append(check_run(EVAL_GATE, answer))
            tree = None
        else:
            answer, envelopes = self._gate(str(tree))
            waiting = envelopes is None or any(each.code == ENVELOPE_AWAITED.name for each in answer.findings)
            runs.append(check_run(EVAL_GATE, answer, waiting=waiting))
        persistently(partial(post_checks, self.fleet, self.agent, commit, runs))
        for number in pulls:
            persistently(partial(post_comment, self.fleet, self.agent, number, check))
        if envelopes is None or _may_change_unseen(check):
            return None
        return Head(base=base, pulls=pulls, tree=tree, envelopes=envelopes)

    def run(self, last: Swept) -> tuple[str, dict[str, Head]]:
        base = self.remote.tip(self.refs, self.agent.default_branch)
        # A pull request that is opened again moves no ref, and GitHub counts it among the issues.
        state = digest_of_json([self.refs, self.remote.described["open_issues_count"]])
        if state == last.refs:
            heads, agrees = {commit: head.pulls for commit, head in last.heads.items()}, True
        else:
            heads, agrees = self._open_heads()
        settled = {
            commit: last.heads[commit]
            for commit, pulls in heads.items()
            if self._stands(last.heads.get(commit), base, pulls)
        }
        if due := [commit for commit in heads if commit not in settled]:
            with self.remote.cloned(base, *due) as clone:
                for commit in due:
                    with self.fleet.apart(self.agent):
                        if head := self._judge(clone, base, commit, heads[commit]):
                            settled[commit] = head
        return state if agrees and len(settled) == len(heads) else "", settled


def _sweep_heads(fleet: Round, agents: Sequence[Enrolment], known: Mapping[str, Swept]) -> dict[str, Swept]:
    swept, shared = {}, memory.grounds_of(fleet.platform, fleet.today)
    with ThreadPoolExecutor(_REFS_AT_ONCE) as pool:
        listings = [pool.submit(lambda each: fleet.remote(each).refs(), agent) for agent in agents]
    for done, (agent, listing) in enumerate(zip(agents, listings, strict=True), 1):
        grounds = digest_of_json([shared, agent.model_dump(mode="json")])
        last = known.get(agent.name, Swept())
        with fleet.apart(agent):
            work = _Sweep(fleet, agent, fleet.remote(agent), listing.result())
            refs, heads = work.run(last if last.grounds == grounds else Swept())
            swept[agent.name] = Swept(grounds=grounds, refs=refs, heads=heads)
        fleet.progress.count(done, len(agents))
    return swept


def sweep(fleet: Round, *, afresh: bool) -> Report:
    """Checks come first, since someone is waiting for them. A RED pull request is no finding of the sweep."""
    agents, kept = fleet.in_service(), memory.recall()
    known = {} if afresh else dict(kept)
    swept = _sweep_heads(fleet, agents, known)
    for agent in agents:
        seen = None
        with fleet.apart(agent):
            remote = fleet.remote(agent)
            seen = read_ruleset(fleet.app, remote, known.get(agent.name, Swept()).ruleset)
            fleet.blame(agent, *branch_findings(agent, remote), *drift_findings(fleet, agent, seen))
        kept[agent.name] = swept.get(agent.name, Swept()).model_copy(update={"ruleset": seen})
    if not fleet.dry_run:
        memory.keep(kept)
    if fleet.platform.stage is not Stage.CHECK and not app_gates_evals(fleet.platform):
        fleet.notes.append(_NO_ENVELOPES)
    return fleet.report("Sweep")
