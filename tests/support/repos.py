"""Real agent repositories and SSH keys for tests."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import keel


@dataclass
class Keys:
    """keys["mara"] is the path of a private key, made on first use, with its .pub beside it."""

    folder: Path

    def __getitem__(self, login):
        path = self.folder / login
        if not path.exists():
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", login, "-f", path], check=True
            )
        return path

    def public(self, login):
        return Path(f"{self[login]}.pub")


@dataclass
class AgentRepo:
    root: Path
    keys: Keys

    @classmethod
    def init(cls, root, keys, example=None):
        keel("init", root, *(["--example", example] if example else []), cwd=root.parent).ok()
        return cls(root, keys)

    def keel(self, *arguments, env=None):
        return keel(*arguments, cwd=self.root, env=env)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def read(self, path):
        return (self.root / path).read_text()

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def replace(self, path, old, new):
        text = self.read(path)
        assert old in text, f"{path} does not hold {old!r}"
        self.write(path, text.replace(old, new, 1))

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def rule(self, login="me", *arguments):
        return self.keel("rule", "-m", "Because it is right", "--key", self.keys[login], *arguments)

    def rule_and_commit(self, login="me", *arguments):
        self.rule(login, *arguments).ok()
        return self.commit()

    def seat_and_rule(self, login="me", *arguments):
        self.keel("seat", login, "--key", self.keys.public(login), "--all").ok()
        self.rule_and_commit(login, *arguments)
        return self
