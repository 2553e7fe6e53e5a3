"""The machine that a bundle is built for."""

import platform
import sys

from keel_actions.bundle.codes import BUNDLE_CONTENT
from keel_actions.core.model import Model
from keel_actions.policy.platform import Platform

_ARCHITECTURES = {"arm64": "aarch64", "amd64": "x86_64"}
_SYSTEMS = {"linux": "manylinux_2_28", "darwin": "apple-darwin", "win32": "pc-windows-msvc"}
_ELF_MACHINES = {"aarch64": b"\xb7\0", "x86_64": b"\x3e\0"}


class Machine(Model):
    architecture: str
    python: str
    system: str = "linux"

    @classmethod
    def host(cls) -> "Machine":
        architecture = platform.machine().lower()
        return cls(
            architecture=_ARCHITECTURES.get(architecture, architecture),
            python="{}.{}".format(*sys.version_info),
            system=sys.platform,
        )

    @classmethod
    def of_platform(cls, policy: Platform) -> "Machine":
        return cls(architecture=policy.architecture, python=policy.python)

    @property
    def uv_platform(self) -> str:
        return f"{self.architecture}-{_SYSTEMS[self.system]}"

    def refuse_foreign_binary(self, name: str, data: bytes) -> None:
        if data.startswith(b"\x7fELF") and data[18:20] != _ELF_MACHINES.get(self.architecture):
            raise BUNDLE_CONTENT.error(
                f"{name} is a binary for another architecture than {self.architecture}.",
                f"Remove it, or use a build for {self.architecture}.",
            )
