"""The ruleset that makes the App's checks binding, and how a repository's differs from it. Pure."""

from collections.abc import Iterator, Mapping
from typing import Any

from keel_actions.policy.platform import Platform, Stage

NAME = "keel"
PLATFORM_CHECK, EVAL_GATE = "platform-check", "eval-gate"

_GITHUB_ACTIONS = 15368
_CALLERS_GATE = f"keel / {EVAL_GATE}"
_METHODS = ("merge", "squash")
_NO_REVIEW = {
    "dismiss_stale_reviews_on_push": False,
    "require_code_owner_review": False,
    "require_last_push_approval": False,
    "required_approving_review_count": 0,
    "required_review_thread_resolution": False,
}
_OPEN_WITHOUT = {
    "deletion": "the branch can be deleted",
    "non_fast_forward": "force pushes are allowed",
    "pull_request": "no pull request is needed",
    "required_status_checks": "no check is required",
}

Ruleset = Mapping[str, Any]


def app_gates_evals(platform: Platform) -> bool:
    """Envelopes are kept on AWS, and the App takes nothing else for an eval."""
    return platform.stage is not Stage.CHECK and platform.aws is not None


def _checks(platform: Platform) -> list[dict[str, Any]]:
    sources = {PLATFORM_CHECK: platform.app_id}
    if app_gates_evals(platform):
        sources[EVAL_GATE] = platform.app_id
    elif platform.stage is not Stage.CHECK:
        sources[_CALLERS_GATE] = _GITHUB_ACTIONS
    return [{"context": name, "integration_id": source} for name, source in sources.items()]


def _rules(ruleset: Ruleset) -> dict[str, dict[str, Any]]:
    return {rule["type"]: dict(rule.get("parameters") or {}) for rule in ruleset.get("rules", ())}


def drift(found: Ruleset, platform: Platform, branch: str) -> Iterator[str]:
    """What a team adds, such as reviews or checks of its own, is no drift."""
    rules, refs = _rules(found), (found.get("conditions") or {}).get("ref_name", {})
    if found["enforcement"] != "active" or found.get("target") != "branch":
        yield "it is not active"
    if f"refs/heads/{branch}" not in refs.get("include", ()) or refs.get("exclude"):
        yield f"it does not name {branch}, or it excludes branches"
    if found.get("bypass_actors"):
        yield "it has bypass actors"
    yield from (cause for rule, cause in _OPEN_WITHOUT.items() if rule not in rules)
    methods = {*rules.get("pull_request", {}).get("allowed_merge_methods", ["rebase"])}
    if not methods <= {*_METHODS} or rules.get("merge_queue", {}).get("merge_method") == "REBASE":
        yield "a rebase merge is allowed"
    checks = rules.get("required_status_checks", {})
    if not checks.get("strict_required_status_checks_policy"):
        yield "a branch need not be up to date"
    for check in _checks(platform):
        if check not in checks.get("required_status_checks", ()):
            yield f"{check['context']} is not required from the App {check['integration_id']}"


def mended(found: Ruleset, platform: Platform, branch: str) -> dict[str, Any]:
    """The found ruleset, or an empty one, with all that Keel requires and all that the team added."""
    rules = {**{name: dict[str, Any]() for name in _OPEN_WITHOUT}, **_rules(found)}
    methods = [each for each in rules["pull_request"].get("allowed_merge_methods", ()) if each in _METHODS]
    rules["pull_request"] = (
        _NO_REVIEW | rules["pull_request"] | {"allowed_merge_methods": methods or _METHODS}
    )
    if rules.get("merge_queue", {}).get("merge_method") == "REBASE":
        rules["merge_queue"]["merge_method"] = "MERGE"
    present = rules["required_status_checks"].get("required_status_checks", ())
    others = [each for each in present if each["context"] not in (PLATFORM_CHECK, EVAL_GATE, _CALLERS_GATE)]
    rules["required_status_checks"] = {
        "strict_required_status_checks_policy": True,
        "required_status_checks": [*_checks(platform), *others],
    }
    included = (found.get("conditions") or {}).get("ref_name", {}).get("include", ())
    return {
        "name": NAME,
        "target": "branch",
        "enforcement": "active",
        "bypass_actors": [],
        "conditions": {"ref_name": {"include": sorted({*included, f"refs/heads/{branch}"}), "exclude": []}},
        "rules": [
            {"type": name, **({"parameters": given} if given else {})} for name, given in rules.items()
        ],
    }
