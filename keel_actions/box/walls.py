"""The bubblewrap command line: what a box can see."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from keel_actions.box import warden
from keel_actions.box.job import LIBRARIES, PYTHON, STANDARD_LIBRARY, Job

# Not all of /usr: containers often keep the checkout in /usr/src.
_SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo"),
    *("/bin", "/lib", "/lib64", "/etc/ld.so.cache"),
)
HOME = "/tmp/box-home"
_HOSTNAME = "box"
_ETC = {
    "passwd": f"nobody:x:{warden.NOBODY}:{warden.NOBODY}::{HOME}:/bin/false\n",
    # Without it, looking up localhost would be a DNS query.
    "hosts": f"127.0.0.1 localhost {_HOSTNAME}\n",
    "resolv.conf": "nameserver 127.0.0.1\noptions attempts:1 timeout:1\n",
}
# The warden needs these for a moment, and gives them up before the command starts.
_WARDEN_RIGHTS = ("CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SETUID", "CAP_SETGID")


def namespaces() -> list[str]:
    # Root needs no user namespace for this, and in one it could not become nobody.
    user = ["--unshare-user"] if os.geteuid() else []
    return [*user, "--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]


def in_view(job: Job) -> list[Path]:
    python = (LIBRARIES, STANDARD_LIBRARY, PYTHON)
    found = (path for path in (*map(Path, _SYSTEM), *python, Path(warden.__file__)) if path.exists())
    shown: list[Path] = []
    for path in (*found, *job.readable):
        if not any(map(path.is_relative_to, shown)):
            shown.append(path)
    return shown


def _mounts(job: Job, scratch: Path, decoys: Mapping[Path, Path]) -> Iterator[object]:
    yield from ("--proc", "/proc", "--dev", "/dev")
    for folder in ("/tmp", "/dev/shm"):
        yield from ("--perms", "1777", "--size", job.limits.scratch, "--tmpfs", folder)
    yield from ("--perms", "0777", "--dir", HOME)
    for name, text in _ETC.items():
        (scratch / name).write_text(text)
        (scratch / name).chmod(0o444)
        yield from _bind("--ro-bind", scratch / name, Path("/etc", name))
    for path in in_view(job):
        yield from _bind("--ro-bind", path, path)
    if job.writable:
        yield from _bind("--bind", job.writable, job.writable)
    for place, decoy in decoys.items():
        yield from _bind("--ro-bind", decoy, place)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/")


def _bind(how: str, source: Path, place: Path) -> tuple[object, ...]:
    # Left to itself, bubblewrap makes the folders above a mount for their owner alone.
    return ("--dir", place.parent, how, source, place)


def walls(job: Job, scratch: Path, decoys: Mapping[Path, Path]) -> list[str]:
    rights = [word for right in _WARDEN_RIGHTS for word in ("--cap-add", right)]
    # Any other user would get a second user namespace, with no rights over the network's.
    user = ["--uid", "0", "--gid", "0"] if os.geteuid() else []
    return [
        *namespaces(),
        *user,
        *("--die-with-parent", "--new-session", "--hostname", _HOSTNAME, "--cap-drop", "ALL", *rights),
        *map(str, _mounts(job, scratch, decoys)),
        *("--chdir", "/tmp"),
    ]
