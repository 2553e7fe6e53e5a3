"""The first program in a box. It hands Keel the box's sockets, gives up its rights, and becomes the command.

It runs as a script, with the standard library alone: warden.py CONTROL_FD PLAN_JSON
"""

import errno
import json
import os
import resource
import signal
import socket
import struct
import sys

# In a job's environment these become the outlet's URL and the door's file descriptor.
OUTLET, OUTLET_ADDRESS, DOOR = "{outlet}", "{outlet address}", "{door}"
NOBODY = 65534

_CLONE_NEWUSER = 0x10000000
_RTM_NEWROUTE, _REQUEST_ACK_CREATE = 24, 0x405
_RT_TABLE_LOCAL, _RTPROT_BOOT, _RT_SCOPE_HOST, _RTN_LOCAL, _RTA_OIF = 255, 3, 254, 2, 4


def _route_everything_to_loopback(family: int) -> None:
    """`ip route add local default dev lo`. With no route there is no packet, and so nothing to record."""
    route = struct.pack("8BI", family, 0, 0, 0, _RT_TABLE_LOCAL, _RTPROT_BOOT, _RT_SCOPE_HOST, _RTN_LOCAL, 0)
    route += struct.pack("HHI", 8, _RTA_OIF, socket.if_nametoindex("lo"))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as netlink:
        netlink.send(struct.pack("IHHII", 16 + len(route), _RTM_NEWROUTE, _REQUEST_ACK_CREATE, 1, 0) + route)
        (code,) = struct.unpack_from("i", netlink.recv(1024), 16)
    # A machine may have IPv6 switched off.
    if code and family == socket.AF_INET:
        raise OSError(-code, f"cannot add a route: {os.strerror(-code)}")


def _watch_points() -> list[int]:
    _route_everything_to_loopback(socket.AF_INET)
    _route_everything_to_loopback(socket.AF_INET6)
    # Keel binds the tap once its filter is on, so it sees nothing before then.
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    return [tap.detach(), os.open("/proc", os.O_RDONLY | os.O_DIRECTORY)]


def _give_up_rights() -> None:
    import ctypes

    with open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123 (pathlib is slow to import)
        score.write("1000")
    if os.getuid() == 0:
        # The kernel does not hold root to a number of processes.
        try:
            os.setresgid(NOBODY, NOBODY, NOBODY)
            os.setgroups([])
            os.setresuid(NOBODY, NOBODY, NOBODY)
        except OSError as error:
            # In a user namespace that maps one user, there is nobody else to become.
            if error.errno != errno.EINVAL:
                raise
    # A user namespace that maps no user has no rights over the box, and can make no further namespace.
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER):
        raise OSError(f"cannot make a user namespace: {os.strerror(ctypes.get_errno())}")


def _end_with_keel(control: socket.socket) -> None:
    """What bubblewrap does for a box, for a plain process."""
    if os.fork() == 0:
        os.closerange(0, control.fileno())
        os.closerange(control.fileno() + 1, 4096)
        try:
            control.recv(1)
        finally:
            os.killpg(0, signal.SIGKILL)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    plan = json.loads(sys.argv[2])
    outlet = socket.create_server(("127.0.0.1", 0), backlog=1024)
    door = socket.socket(socket.AF_UNIX)
    handed = [outlet.fileno(), door.fileno()]
    if plan["boxed"]:
        handed += _watch_points()
        _give_up_rights()
    for name, limit in plan["rlimits"].items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling),) * 2)
    socket.send_fds(control, [b"."], handed)
    if not control.recv(1):
        sys.exit(1)
    if not plan["boxed"]:
        _end_with_keel(control)
    # Every other descriptor made here closes on exec.
    control.set_inheritable(False)
    door.set_inheritable(True)
    address = f"127.0.0.1:{outlet.getsockname()[1]}"
    filled = {OUTLET: f"http://{address}", OUTLET_ADDRESS: address, DOOR: str(door.fileno())}
    environment = {name: filled.get(value, value) for name, value in plan["environment"].items()}
    os.execve(plan["command"][0], plan["command"], environment)


if __name__ == "__main__":
    main()
