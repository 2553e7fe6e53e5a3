"""Brings each agent to what its file says: repository, ruleset and stacks. Every step can be run again."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from keel_actions.agent.files import AgentFiles
from keel_actions.check.change import is_unseated
from keel_actions.check.history import check_history
from keel_actions.core.findings import KeelError
from keel_actions.core.report import Report
from keel_actions.core.text import listed
from keel_actions.core.tree import Tree
from keel_actions.fleet.app import persistently
from keel_actions.fleet.cloud import Cloud
from keel_actions.fleet.codes import BINDING_AWAITED, REPOSITORY_UNSEEN
from keel_actions.fleet.edits import with_values
from keel_actions.fleet.inventory import FLEET_FOLDER, Enrolment, read_enrolment
from keel_actions.fleet.proposals import Draft, Proposal
from keel_actions.fleet.protection import branch_findings, protect
from keel_actions.fleet.remote import Remote, commit_files
from keel_actions.fleet.round import Round
from keel_actions.git.repository import Repository
from keel_actions.github.markdown import inline
from keel_actions.infra.agent_stacks import agent_stacks
from keel_actions.infra.apply import roll_out
from keel_actions.infra.stack import Stack

# The files that an agent starts with.
Template = Callable[[Enrolment], Mapping[str, bytes]]


def _create(fleet: Round, agent: Enrolment) -> Remote | None:
    """None in a dry run, where there is nothing to bind yet."""
    app, path = fleet.app, f"/repos/{agent.repository}"
    if (found := app.find(path)) is None:
        owner, name = agent.repository.split("/")
        request = {"name": name, "private": True, "allow_rebase_merge": False}
        fleet.do(agent.name, f"create {agent.repository}", app.write, "POST", f"/orgs/{owner}/repos", request)
        found = app.find(path)
    return found and Remote(found, app.token)


def _binding(agent: Enrolment, remote: Remote, tree: Tree) -> Draft:
    path = next(
        (each for each in tree.under(FLEET_FOLDER) if each.split("/")[-1].split(".")[0] == agent.name), ""
    )
    data = tree.read(path)
    if (
        data is None
        or (filed := read_enrolment(path, data)).repository_id
        or filed.repository != agent.repository
    ):
        return Draft()
    found = remote.described
    body = (
        f"{inline(remote.name)} was made on {found['created_at']}, and has the id {found['id']}. Check that"
        f" it is the one you mean: once this is merged, it holds the roles of {agent.name}."
    )
    edited = with_values(path, data, {("repository_id",): str(found["id"])})
    return Draft(f"Bind {agent.name} to its repository", body, {path: edited})


def _bind(fleet: Round, agent: Enrolment) -> None:
    """Anyone may have taken the name, so a maintainer merges the id before it is trusted."""
    owner = fleet.platform.repository.partition("/")[0]
    if agent.repository.partition("/")[0].lower() != owner.lower():
        raise REPOSITORY_UNSEEN.error(f"{agent.repository} is not in {owner}.", f"Write it as {owner}/NAME.")
    if remote := persistently(partial(_create, fleet, agent)):
        own, branch = fleet.own, f"keel/bind-{agent.name}"
        draft = partial(_binding, agent, remote)
        persistently(Proposal(fleet, agent.name, own, own.described["default_branch"], branch, draft).keep_up)
    merge = "Run this without --dry-run, and merge" if fleet.dry_run else "Merge"
    raise BINDING_AWAITED.error(
        f"{agent.name} gets its files, ruleset and roles once it is bound to its repository's id.",
        f"{merge} the pull request from the branch keel/bind-{agent.name}, which sets repository_id.",
    )


def _seed(fleet: Round, agent: Enrolment, clone: Repository, template: Template) -> str:
    remote, holder = fleet.remote(agent), agent.security_holder
    # Before the push, so that a run which dies between the two leaves nothing that the next would skip.
    path = f"{remote.path}/collaborators/{holder}"
    fleet.do(agent.name, f"give {holder} write access", fleet.app.write, "PUT", path, {"permission": "push"})
    commit = commit_files(clone, None, template(agent), f"Start {agent.name} from the template")
    fleet.do(
        agent.name,
        "push the template",
        remote.push,
        clone,
        commit,
        f"refs/heads/{agent.default_branch}",
        None,
    )
    return commit


def _due_stacks(fleet: Round, cloud: Cloud, agent: Enrolment, clone: Repository, tip: str) -> Iterator[Stack]:
    """Those that differ from what is applied."""
    names, bare = cloud.target.names, agent_stacks(fleet.platform, agent, None)
    # No manifest bears on these, and the pull request that mends a broken one needs their roles.
    for_evals = (names.evidence_stack(agent.name), names.eval_stack(agent.name))
    yield from (stack for stack in bare if stack.name in for_evals and not cloud.is_applied(stack))
    tree, shipped = clone.tree(tip), cloud.last_shipped(agent.name)
    is_new = shipped is None and is_unseated(tree)
    wanted = bare if is_new else agent_stacks(fleet.platform, agent, AgentFiles(tree).required_manifest())
    due = [stack for stack in wanted if stack.name not in for_evals and not cloud.is_applied(stack)]
    if due and not is_new:
        # From the last release, so that a rewritten history cannot bring keys of its own.
        checked = check_history(
            clone, shipped, tip, fleet.platform, today=fleet.today, vouch=fleet.vouch(agent)
        )
        if blocking := checked.report.blocking:
            raise KeelError(*blocking)
    yield from due


def _apply(fleet: Round, cloud: Cloud, agent: Enrolment, stack: Stack) -> None:
    if not fleet.dry_run:
        cloud.intend_change(stack)
    report = roll_out([stack], cloud.sessions, execute=not fleet.dry_run, progress=fleet.progress)
    if report.findings:
        raise KeelError(*report.findings)
    if changes := [f"{action.lower()} {resource}" for _, _, action, resource, _ in report.data["changes"]]:
        fleet.deeds.append((agent.name, f"apply the stack {stack.name}: {listed(changes)}"))


def _converge(fleet: Round, agent: Enrolment, template: Template) -> None:
    remote = fleet.remote(agent)
    with remote.cloned() as clone:
        if refs := remote.refs():
            tip = remote.tip(refs, agent.default_branch)
            fleet.blame(agent, *branch_findings(agent, remote))
        else:
            tip = _seed(fleet, agent, clone, template)
        with fleet.apart(agent):
            persistently(partial(protect, fleet, agent))
        if cloud := fleet.cloud:
            if refs:
                remote.fetch(clone, tip)
            for stack in _due_stacks(fleet, cloud, agent, clone, tip):
                _apply(fleet, cloud, agent, stack)


def onboard(fleet: Round, template: Template) -> Report:
    for agent in fleet.in_service():
        with fleet.apart(agent):
            _converge(fleet, agent, template)
    for agent in (each for each in fleet.agents.values() if each.repository_id is None):
        with fleet.apart(agent):
            _bind(fleet, agent)
    return fleet.report("Onboard")
