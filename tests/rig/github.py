"""A stand-in for the part of GitHub's API that the first change asks, and GitHub's event payloads."""

import re

from tests.rig.server import Response, Server

REPOSITORY = "example/rights-desk"
REPOSITORY_ID = 42
TOKEN = "stand-in-token"
_NOT_FOUND = Response.json({"message": "Not Found"}, 404)


class GitHub(Server):
    """`keys` and `permissions` are by login. Each status or Response in `failures` answers first."""

    def __init__(self, repository=REPOSITORY):
        super().__init__(self._answer)
        self.repository = repository
        self.keys, self.permissions, self.failures, self.requests = {}, {}, [], []

    def add_writer(self, login, public_key_file):
        self.keys[login] = [" ".join(public_key_file.read_text().split()[:2])]
        self.permissions[login] = "write"

    @property
    def environ(self):
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_REPOSITORY_ID": str(REPOSITORY_ID),
            "GITHUB_TOKEN": TOKEN,
        }

    def _answer(self, request):
        self.requests.append(request)
        if self.failures:
            failure = self.failures.pop(0)
            return failure if isinstance(failure, Response) else Response.json({"message": "Failed"}, failure)
        if request.bearer != TOKEN:
            return Response.json({"message": "Bad credentials"}, 401)
        if match := re.fullmatch(r"/users/([^/]+)/ssh_signing_keys", request.path):
            return self._signing_keys(match[1], request.query)
        if match := re.fullmatch(rf"/repos/{self.repository}/collaborators/([^/]+)/permission", request.path):
            permission = self.permissions.get(match[1])
            reply = {"permission": permission, "role_name": permission, "user": None}
            return Response.json(reply) if permission else _NOT_FOUND
        return _NOT_FOUND

    def _signing_keys(self, login, query):
        if login not in self.keys:
            return _NOT_FOUND
        size = min(100, int(query.get("per_page", 30)))
        start = (int(query.get("page", 1)) - 1) * size
        return Response.json(
            [
                {"id": number, "key": key, "title": "laptop", "created_at": "2027-01-01T00:00:00Z"}
                for number, key in enumerate(self.keys[login][start : start + size], start)
            ]
        )


def _repository(private=False):
    return {"id": REPOSITORY_ID, "full_name": REPOSITORY, "default_branch": "main", "private": private}


def pull_request_payload(*, base="main", fork=False):
    source = {"id": 7, "full_name": "stranger/rights-desk"} if fork else _repository()
    pull_request = {"number": 1, "head": {"ref": "change", "repo": source}, "base": {"ref": base}}
    return {"action": "opened", "number": 1, "pull_request": pull_request, "repository": _repository()}


def push_payload(after, *, before="0" * 40, ref="refs/heads/main"):
    return {"ref": ref, "before": before, "after": after, "deleted": False, "repository": _repository()}


def read_outputs(path):
    """A GITHUB_OUTPUT file, as the runner reads it."""
    pairs = re.finditer(r"^([^=<\n]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$", path.read_text(), re.M | re.S)
    return {pair[1]: pair[4] if pair[3] else pair[2] for pair in pairs}
