"""The machine that a bundle is built for."""

import platform
import sys

from keel_actions.core.model import Model

_ARCHITECTURES = {"arm64": "aarch64", "amd64": "x86_64"}
_SYSTEMS = {"linux": "manylinux_2_28", "darwin": "apple-darwin", "win32": "pc-windows-msvc"}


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

    @property
    def uv_platform(self) -> str:
        return f"{self.architecture}-{_SYSTEMS[self.system]}"
