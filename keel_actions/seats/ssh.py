"""SSH signatures, made and checked by ssh-keygen, so that agents and hardware tokens work."""

import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from keel_actions.core.codes import PROGRAM_FAILED
from keel_actions.core.programs import complaint, run_program
from keel_actions.git.repository import Repository
from keel_actions.seats.codes import KEY_UNUSABLE
from keel_actions.seats.keys import public_key

_FINGERPRINT = re.compile(rb"SHA256:[A-Za-z0-9+/]{43}")
_NAME_A_KEY = (
    "Name your SSH key with --key FILE, or tell git of it:\n"
    "  git config --global gpg.format ssh\n"
    "  git config --global user.signingkey ~/.ssh/id_ed25519.pub"
)


@dataclass(frozen=True)
class SigningKey:
    # A file, or the text of a public key whose private half is in ssh-agent.
    source: Path | str
    fingerprint: str

    @classmethod
    def named(cls, key: str | None, repository: Repository) -> "SigningKey":
        """With no name, git's user.signingkey."""
        folder = Path.cwd()
        if key is None:
            setting = repository.run("config", "--type=path", "user.signingkey", check=False)
            key, folder = setting.stdout.decode(errors="replace").strip(), repository.root
            if not key:
                raise KEY_UNUSABLE.error("No key was named, and git has no user.signingkey.", _NAME_A_KEY)
        try:
            literal = public_key(key.removeprefix("key::"))
            return cls(literal.text, literal.fingerprint)
        except ValueError:
            file = folder / Path(key).expanduser()
        listing = run_program(["ssh-keygen", "-l", "-f", file], check=False)
        if not (found := _FINGERPRINT.search(listing.stdout)):
            raise KEY_UNUSABLE.error(f"{key} is not an SSH key: {complaint(listing)}", _NAME_A_KEY)
        return cls(file, found[0].decode())

    def sign(self, payloads: Sequence[bytes], namespace: str) -> list[bytes]:
        """In one run of ssh-keygen, which asks for a passphrase once."""
        with tempfile.TemporaryDirectory(prefix="keel-") as scratch:
            key = self.source
            if isinstance(key, str):
                Path(scratch, "key.pub").write_text(key)
                key = Path(scratch, "key.pub")
            files = [Path(scratch, str(number)) for number in range(len(payloads))]
            for file, payload in zip(files, payloads, strict=True):
                file.write_bytes(payload)
            done = run_program(
                ["ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", key, *files], check=False
            )
            if done.returncode:
                raise KEY_UNUSABLE.error(
                    f"ssh-keygen could not sign with {self.source}: {complaint(done)}",
                    "Name the private key with --key, or load it into ssh-agent with ssh-add.",
                )
            return [file.with_suffix(".sig").read_bytes().replace(b"\r\n", b"\n") for file in files]


def signers_of(signed: Sequence[tuple[bytes, bytes]], namespace: str) -> list[str | None]:
    """For each payload and signature, the fingerprint of the key that signed it. None if none did."""
    if not signed:
        return []
    with tempfile.TemporaryDirectory(prefix="keel-") as scratch, ThreadPoolExecutor(4) as pool:

        def signer(number: int) -> str | None:
            payload, signature = signed[number]
            file = Path(scratch, str(number))
            file.write_bytes(signature)
            # Whose key it is, is the roster's to say.
            command = ["ssh-keygen", "-Y", "check-novalidate", "-n", namespace, "-s", str(file)]
            done = run_program(command, stdin=payload, check=False)
            if b"usage:" in done.stderr:
                raise PROGRAM_FAILED.error(
                    "This ssh-keygen cannot check signatures.", "Install OpenSSH 8.2 or newer."
                )
            found = _FINGERPRINT.search(done.stdout)
            return found[0].decode() if found and not done.returncode else None

        return list(pool.map(signer, range(len(signed))))
