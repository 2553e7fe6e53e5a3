"""The REST operations of the App's GitHub stand-in, each with the permission that GitHub asks for it."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

APP_ID = 4711
# operationId -> "PERMISSION LEVEL", or None for the App's own signature; and the handler.
OPERATIONS = {}


class Refusal(Exception):
    """Its arguments are the status and the message."""


class Asked(NamedTuple):
    github: object
    hosted: object
    held: dict
    query: dict
    body: dict


def operation(name, needs):
    def register(handler):
        OPERATIONS[name] = needs, handler
        return handler

    return register


def _found(items, key, value):
    for item in items:
        if str(item[key]) == value:
            return item
    raise Refusal(404, "Not Found")


@operation("apps/get-org-installation", None)
def _installation(asked, _owner):
    return 200, {"id": 1, "app_id": APP_ID}


@operation("apps/create-installation-access-token", None)
def _token(asked, _installation):
    github, wanted = asked.github, asked.body["permissions"]
    if not all(github.allows(github.granted, *each) for each in wanted.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    expiry = f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"
    return 201, {"token": github.issue_token(wanted), "expires_at": expiry, "permissions": wanted}


def _described(github, hosted):
    return {
        "id": hosted.id,
        "full_name": hosted.name,
        "default_branch": hosted.default_branch,
        "clone_url": f"{github.url}/{hosted.name}.git",
        "open_issues_count": len(hosted.open_pulls),
        "created_at": "2027-01-01T00:00:00Z",
        **hosted.facts,
    }


@operation("apps/list-repos-accessible-to-installation", "metadata read")
def _repositories(asked):
    listed = [_described(asked.github, each) for each in asked.github.repositories.values()]
    return 200, {"total_count": len(listed), "repositories": listed}


@operation("repos/get", "metadata read")
def _repository(asked):
    return 200, _described(asked.github, asked.hosted)


@operation("repos/create-in-org", "administration write")
def _create(asked, owner):
    if (name := f"{owner}/{asked.body['name']}") in asked.github.repositories:
        raise Refusal(422, "Repository creation failed.")
    hosted = asked.github.host(name)
    hosted.facts["private"] = asked.body.get("private", False)
    return 201, _described(asked.github, hosted)


@operation("repos/add-collaborator", "administration write")
def _collaborator(asked, login):
    asked.hosted.writers.add(login)
    return 204, None


@operation("repos/get-collaborator-permission-level", "metadata read")
def _permission(asked, login):
    level = "write" if login in asked.hosted.writers else "read"
    return 200, {"permission": level, "role_name": level}


@operation("users/list-ssh-signing-keys-for-user", "metadata read")
def _signing_keys(asked, login):
    return 200, [{"key": key} for key in asked.github.signing_keys.get(login, ())]


def _ruleset(asked, ruleset):
    sees = asked.held.get("administration") == "write" and not asked.github.hides_bypass_actors
    return {key: value for key, value in ruleset.items() if sees or key != "bypass_actors"}


@operation("repos/get-repo-rulesets", "metadata read")
def _rulesets(asked):
    return 200, [
        {key: each[key] for key in ("id", "name", "enforcement")} for each in asked.hosted.rulesets.values()
    ]


@operation("repos/get-repo-ruleset", "metadata read")
def _get_ruleset(asked, number):
    return 200, _ruleset(asked, _found(asked.hosted.rulesets.values(), "id", number))


@operation("repos/create-repo-ruleset", "administration write")
def _create_ruleset(asked):
    if any(each["name"] == asked.body["name"] for each in asked.hosted.rulesets.values()):
        raise Refusal(422, "Name must be unique")
    number = next(asked.github.ids)
    asked.hosted.rulesets[number] = {"id": number, **asked.body}
    return 201, asked.hosted.rulesets[number]


@operation("repos/update-repo-ruleset", "administration write")
def _update_ruleset(asked, number):
    ruleset = _found(asked.hosted.rulesets.values(), "id", number)
    ruleset |= asked.body
    return 200, ruleset


def _pull(pull):
    shown = {key: pull[key] for key in ("number", "state", "title", "body", "merged_at")}
    return {
        **shown,
        "head": {"sha": pull["sha"], "ref": pull["branch"] or "fork"},
        "base": {"ref": pull["base"]},
    }


@operation("pulls/list", "pull_requests read")
def _pulls(asked):
    query, owner = asked.query, asked.hosted.name.partition("/")[0]
    pulls = [
        _pull(each)
        for each in asked.hosted.pulls
        if query.get("state", "open") in ("all", each["state"])
        and query.get("head") in (None, f"{owner}:{each['branch']}")
    ]
    return 200, pulls if query.get("direction") == "asc" else pulls[::-1]


@operation("pulls/create", "pull_requests write")
def _open_pull(asked):
    body = asked.body
    if any(each["branch"] == body["head"] for each in asked.hosted.open_pulls):
        raise Refusal(422, "A pull request already exists.")
    return 201, _pull(asked.hosted.open_pull(body["head"], body["base"], body["title"], body["body"]))


@operation("pulls/update", "pull_requests write")
def _update_pull(asked, number):
    pull = _found(asked.hosted.pulls, "number", number)
    pull |= asked.body
    return 200, _pull(pull)


def _comment(comment):
    app = comment["app"] and {"id": comment["app"]}
    return {"id": comment["id"], "body": comment["body"], "performed_via_github_app": app}


@operation("issues/list-comments", "pull_requests read")
def _comments(asked, number):
    return 200, [_comment(each) for each in asked.hosted.comments if each["on"] == int(number)]


@operation("issues/create-comment", "pull_requests write")
def _create_comment(asked, number):
    asked.hosted.comments.append(
        {"id": next(asked.github.ids), "on": int(number), "app": APP_ID, **asked.body}
    )
    return 201, _comment(asked.hosted.comments[-1])


@operation("issues/update-comment", "pull_requests write")
def _update_comment(asked, number):
    comment = _found(asked.hosted.comments, "id", number)
    comment |= asked.body
    return 200, _comment(comment)


def _run(run):
    shown = {
        key: run[key] for key in ("id", "name", "head_sha", "status", "conclusion", "external_id", "app")
    }
    return {**shown, "output": {key: run["output"][key] for key in ("title", "summary")}}


def _within_limits(run):
    if len(run["output"]["summary"].encode()) > 65_535 or len(run["output"]["annotations"]) > 50:
        raise Refusal(422, "The output is too large.")
    return run


@operation("checks/list-for-ref", "checks read")
def _runs(asked, sha):
    runs = [
        _run(each)
        for each in reversed(asked.hosted.check_runs)
        if each["head_sha"] == sha and asked.query.get("app_id") in (None, str(each["app"]["id"]))
    ]
    return 200, {"total_count": len(runs), "check_runs": runs}


@operation("checks/create", "checks write")
def _create_run(asked):
    run = {
        "id": next(asked.github.ids),
        "app": {"id": APP_ID},
        "conclusion": None,
        **_within_limits(asked.body),
    }
    asked.hosted.check_runs.append(run)
    return 201, _run(run)


@operation("checks/update", "checks write")
def _update_run(asked, number):
    run = _found(asked.hosted.check_runs, "id", number)
    run |= _within_limits(asked.body)
    return 200, _run(run)


@operation("repos/check-immutable-releases", "administration read")
def _immutability(asked):
    if not asked.hosted.immutable_releases:
        raise Refusal(404, "Not Found")
    return 200, {"enabled": True}


@operation("repos/enable-immutable-releases", "administration write")
def _make_immutable(asked):
    asked.hosted.immutable_releases = True
    return 204, None


@operation("repos/get-release-by-tag", "contents read")
def _release(asked, tag):
    return 200, _found(asked.hosted.releases.values(), "tag_name", tag)


@operation("repos/create-release", "contents write")
def _create_release(asked):
    hosted, tag = asked.hosted, asked.body["tag_name"]
    if tag in hosted.releases:
        raise Refusal(422, "Validation Failed")
    if not hosted.git("tag", "--list", tag):
        hosted.git("tag", tag, asked.body["target_commitish"])
    hosted.releases[tag] = {**asked.body, "immutable": hosted.immutable_releases}
    return 201, hosted.releases[tag]


@operation("actions/create-workflow-dispatch", "actions write")
def _dispatch(asked, workflow):
    asked.github.dispatches.append((workflow, asked.body))
    return 204, None


@operation("repos/get-content", "contents read")
def _content(asked, path):
    ref = asked.query["ref"]
    if not (asked.hosted.git("for-each-ref", ref) and asked.hosted.git("ls-tree", ref, path)):
        raise Refusal(404, "Not Found")
    data, url = asked.hosted.read(ref, path).encode(), "https://example.com/"
    links = {"url": url, "git_url": None, "html_url": None, "download_url": None}
    named = {"name": path, "path": path, "sha": asked.hosted.tip(f"{ref}:{path}"), "size": len(data)}
    file = {"type": "file", "encoding": "base64", "content": b64encode(data).decode()}
    return 200, {**file, **named, **links, "_links": {"git": None, "html": None, "self": url}}


@operation("actions/get-workflow-access-to-repository", "administration read")
def _access(asked):
    return 200, {"access_level": asked.hosted.access_level}


@operation("actions/get-self-hosted-runners-permissions-organization", "organization_administration read")
def _runner_policy(asked, _owner):
    return 200, {"enabled_repositories": asked.github.self_hosted_runners}


@operation("actions/list-self-hosted-runners-for-org", "organization_administration read")
def _runners(_asked, _owner):
    return 200, {"total_count": 0, "runners": []}
