"""Options that several verbs share, and what they name."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keel_actions.agent.files import AgentFiles
from keel_actions.agent.manifest import Manifest
from keel_actions.core.codes import USAGE
from keel_actions.core.files import create_file
from keel_actions.core.findings import KeelError
from keel_actions.core.model import SLUG
from keel_actions.core.progress import Progress
from keel_actions.core.text import printable
from keel_actions.core.tree import Tree

if TYPE_CHECKING:
    from keel_actions.git.repository import Repository
    from keel_actions.policy.backend import Backend
    from keel_actions.policy.platform import Platform
    from keel_actions.release.trial import Trial
    from keel_actions.targets.aws.target import AwsTarget
    from keel_actions.targets.protocols import Target

DEFAULT_STORE = ".keel"
_MAX_REASON = 2000
_MAX_LOOK_BACK = 100


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def today() -> date:
    return datetime.now(UTC).date()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def add_platform(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--platform", type=Path, metavar="FILE", help="a platform.yaml to use in place of the installed one"
    )


def add_head(parser: ArgumentParser, default: str = "the working tree") -> None:
    parser.add_argument("--head", metavar="REF", help=f"the commit to read (default: {default})")


def add_base(parser: ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REF", help="what to compare with (default: the default branch)")


def add_store(parser: ArgumentParser) -> None:
    parser.add_argument("--store", type=Path, metavar="DIR", help="the local target's state (default: .keel)")


def add_target(parser: ArgumentParser) -> None:
    add_platform(parser)
    add_store(parser)
    parser.add_argument("--target", choices=("local", "aws"), default="local", help="default: local")
    parser.add_argument("--profile", help="with --target aws: the AWS profile to act as")


def add_backend(parser: ArgumentParser) -> None:
    kinds = ("script", "bedrock", "ollama", "openai", "anthropic")
    parser.add_argument(
        "--backend", choices=kinds, help="what answers as the model locally (default: script)"
    )
    parser.add_argument("--backend-url", metavar="URL", help="the provider's address")
    parser.add_argument("--backend-model", metavar="NAME", help="the provider's name for the model")


def add_environment(parser: ArgumentParser, default: str = "the last one in the manifest") -> None:
    parser.add_argument("--environment", type=_name, metavar="NAME", help=f"default: {default}")


def add_agent(parser: ArgumentParser, default: str, name: str = "agent") -> None:
    optional: dict[str, Any] = {} if name.startswith("-") else {"nargs": "?"}
    parser.add_argument(name, type=_name, metavar="AGENT", help=f"default: {default}", **optional)


def _name(text: str) -> str:
    if not re.fullmatch(SLUG, text):
        raise ArgumentTypeError(f"{text} is not a name: use lower-case letters, digits and hyphens")
    return text


def add_bundle(parser: ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, metavar="FILE", help="default: build/bundle.zip in the store")


def add_built_bundle(parser: ArgumentParser) -> None:
    """For the steps that take up a bundle of a commit."""
    add_head(parser, "HEAD")
    add_target(parser)
    add_bundle(parser)
    parser.add_argument("--digest", help="the SHA-256 that the build reported, which the bundle must have")


def add_reason(parser: ArgumentParser, default: str | None = None, *, required: bool = True) -> None:
    required = required and default is None
    parser.add_argument(
        "-m", "--message", metavar="TEXT", required=required, default=default, type=_reason, help="why"
    )


def _reason(text: str) -> str:
    if not 0 < len(text.strip()) <= _MAX_REASON:
        raise ArgumentTypeError(f"give a reason of 1 to {_MAX_REASON} characters")
    return printable(text.strip())


def add_key(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--key",
        metavar="FILE",
        help="your SSH key, or its .pub with ssh-agent (default: git's user.signingkey)",
    )


@dataclass
class Workspace:
    """What the shared options name, each read when first used. An option that a verb lacks is unset."""

    args: Namespace
    folder: Path | None = None

    def _option(self, name: str) -> str | None:
        value = getattr(self.args, name, None)
        return None if value is None else str(value)

    def _not_in_actions(self, *names: str) -> None:
        for name in names:
            if in_actions() and self._option(name):
                raise USAGE.error(
                    f"In Actions only platform.yaml decides what --{name.replace('_', '-')} sets.",
                    "Remove the option, and ask the platform's maintainers for the change.",
                )

    @cached_property
    def platform(self) -> "Platform":
        from keel_actions.policy.platform import load_platform

        self._not_in_actions("platform")
        return load_platform(getattr(self.args, "platform", None))

    @cached_property
    def backend(self) -> "Backend":
        from keel_actions.policy.backend import Backend

        self._not_in_actions("backend", "backend_url", "backend_model")
        if in_actions():
            return self.platform.backend
        given = {"kind": "backend", "url": "backend_url", "model": "backend_model"}
        return Backend.model_validate(
            {key: value for key, name in given.items() if (value := self._option(name))}
        )

    @cached_property
    def repository(self) -> "Repository":
        from keel_actions.git.repository import Repository

        return Repository.holding(self.folder or Path.cwd())

    @cached_property
    def head(self) -> Tree:
        ref = self._option("head")
        return self.repository.tree(ref) if ref else self.repository.working_tree()

    @cached_property
    def committed(self) -> AgentFiles:
        """For the release steps, which take commits only."""
        return AgentFiles(self.repository.tree(self._option("head") or "HEAD"))

    @property
    def commit(self) -> str:
        return str(self.committed.tree.commit)

    @cached_property
    def _known_manifest(self) -> Manifest:
        """A commit that breaks the manifest must not hide the live agent, or escape the record."""
        if self.committed.manifest is None:
            earlier = self.repository.text("rev-list", "--first-parent", f"-{_MAX_LOOK_BACK}", self.commit)
            for commit in earlier.split()[1:]:
                if manifest := AgentFiles(self.repository.tree(commit)).manifest:
                    return manifest
        return self.committed.required_manifest()

    @property
    def agent(self) -> str:
        return self._option("agent") or self._known_manifest.name

    @property
    def environment(self) -> str:
        return self._option("environment") or self._known_manifest.environments[-1]

    @property
    def bundle_path(self) -> Path:
        return Path(self._option("bundle") or self.store / "build" / "bundle.zip")

    @property
    def on_aws(self) -> bool:
        return self._option("target") == "aws"

    @cached_property
    def base_ref(self) -> str:
        return self._option("base") or self.repository.default_branch()

    @cached_property
    def files(self) -> AgentFiles:
        return AgentFiles(self.head)

    @cached_property
    def store(self) -> Path:
        if given := self._option("store"):
            return Path(given).absolute()
        try:
            store = self.repository.root / DEFAULT_STORE
        except KeelError as error:
            (finding,) = error.findings
            raise KeelError(
                replace(finding, fix=f"{finding.fix}\nOr name its state: --store DIR/.keel")
            ) from error
        # It holds a signing key, and an adopted repository does not ignore it.
        if self.repository.run("check-ignore", "--quiet", f"{DEFAULT_STORE}/keys", check=False).returncode:
            with suppress(OSError):
                create_file(store / ".gitignore", b"*\n")
        return store

    def trial(self, progress: Progress, files: AgentFiles | None = None) -> "Trial":
        """In Actions a local store could only have come from the change itself, so none is read."""
        from keel_actions.release.trial import Trial

        files = files or self.files
        has_store = not in_actions() and (self._option("store") or (self.store / "audit").exists())
        target = self.target(files.required_manifest().name) if self.on_aws or has_store else None
        return Trial(files, self.platform, self.backend, target, in_actions(), progress)

    def _open_aws(self, agent: str | None) -> "AwsTarget":
        from keel_actions.targets.aws.target import open_target

        return open_target(self.platform, agent, self._option("profile"), os.environ)

    @cached_property
    def _signed_in(self) -> "AwsTarget":
        """A person signs in once, for however many agents. A workflow's roles are one agent's."""
        return self._open_aws(None)

    def target(self, agent: str | None) -> "Target":
        """With no agent, a target that can read all of them."""
        if self.on_aws:
            return self._open_aws(agent) if in_actions() else self._signed_in.of(agent)
        from keel_actions.targets.local.target import LocalTarget

        return LocalTarget(self.store, self.backend, require_box=in_actions())
