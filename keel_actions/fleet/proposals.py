"""A change that Keel proposes as one pull request, which it keeps up to date and never merges or rules on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from keel_actions.core.tree import Tree
from keel_actions.fleet.remote import Remote, commit_files, others_committed
from keel_actions.fleet.round import Round
from keel_actions.git.repository import Repository

# The new text tells it from one that the team declined.
_WITHDRAWN = {"state": "closed", "body": "This is no longer needed."}


@dataclass(frozen=True)
class Draft:
    title: str = ""
    body: str = ""
    # The new content of each file that it changes.
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposal:
    fleet: Round
    subject: str
    remote: Remote
    base_branch: str
    branch: str
    # What a tree still needs.
    draft_for: Callable[[Tree], Draft]

    def _pulls(self) -> list[Any]:
        """Newest first. The owner's name leaves out a fork's branch of the same name."""
        head = f"{self.remote.name.partition('/')[0]}:{self.branch}"
        return self.fleet.app.all(f"{self.remote.path}/pulls", state="all", head=head)

    def _commit(self, clone: Repository, base: str, tip: str | None, closed: Sequence[Any]) -> str | None:
        """What the branch should move to. People's commits on it, such as rulings, are kept."""
        # A closed pull request keeps its commits, so its branch can start again.
        if tip and all(pull["head"]["sha"] != tip for pull in closed) and others_committed(clone, base, tip):
            draft = self.draft_for(clone.tree(tip))
            return commit_files(clone, tip, draft.files, draft.title) if draft.files else None
        draft = self.draft_for(clone.tree(base))
        if tip and not clone.is_ancestor(tip, base):
            tree = clone.tree(tip)
            changed = tree.changed_from(clone.tree(f"{tip}^"))
            if {path: tree.read(path) for path in changed} == draft.files:
                return None
        return commit_files(clone, base, draft.files, draft.title)

    def keep_up(self) -> None:
        refs = self.remote.refs()
        base, tip = self.remote.tip(refs, self.base_branch), refs.get(f"refs/heads/{self.branch}")
        fleet, app, path = self.fleet, self.fleet.app, f"{self.remote.path}/pulls"
        with self.remote.cloned(*filter(None, (base, tip))) as clone:
            draft = self.draft_for(clone.tree(base))
            pulls = self._pulls() if draft.files or tip else []
            current = next((pull for pull in pulls if pull["state"] == "open"), None)
            if not draft.files:
                if current and tip and not others_committed(clone, base, tip):
                    deed, one = f"close #{current['number']}, no longer needed", f"{path}/{current['number']}"
                    fleet.do(self.subject, deed, app.write, "PATCH", one, _WITHDRAWN)
                return
            if not current and pulls and not pulls[0]["merged_at"] and pulls[0]["body"] == draft.body:
                number = pulls[0]["number"]
                fleet.notes.append(f"{self.subject}: #{number} was closed unmerged, and is still needed.")
                return
            if commit := self._commit(clone, base, tip, [] if current else pulls):
                ref = f"refs/heads/{self.branch}"
                fleet.do(self.subject, f"push {self.branch}", self.remote.push, clone, commit, ref, tip)
        text = {"title": draft.title, "body": draft.body}
        if current is None:
            request = {**text, "head": self.branch, "base": self.base_branch}
            fleet.do(self.subject, f"open a pull request: {draft.title}", app.write, "POST", path, request)
        elif any(current[key] != value for key, value in text.items()):
            deed = f"update #{current['number']}: {draft.title}"
            fleet.do(self.subject, deed, app.write, "PATCH", f"{path}/{current['number']}", text)
