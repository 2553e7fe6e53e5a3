"""The two classic BPF programs of a box: which system calls it may make, and which packets Keel reads."""

import errno
import platform
import socket
import struct

SYN, RST = 0x02, 0x04

_LOAD_WORD, _LOAD_BYTE = 0x20, 0x30
_MEASURE_HEADER, _LOAD_HALF_PAST_HEADER, _LOAD_BYTE_PAST_HEADER = 0xB1, 0x48, 0x50
_AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x54, 0x15, 0x35, 0x45, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_X32_CALLS = 0x40000000
_AF_VSOCK = 40

_MACHINES = ("x86_64", "aarch64")
_ARCHITECTURE = (0xC000003E, 0xC00000B7)
_SOCKET = (41, 198)
_REFUSED_CALLS = {
    # Keyrings belong to no namespace.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Memory that no process is charged for.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # Makes sockets without the socket call.
    "io_uring_setup": (425, 425),
    # Common ways into the kernel, of no use to an agent.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _refuse_if(test: int, value: int) -> bytes:
    return _step(test, value, 0, 1) + _step(_RETURN, _REFUSE)


def system_call_filter() -> bytes | None:
    """None on a machine whose calls Keel has no numbers for."""
    if platform.machine() not in _MACHINES:
        return None
    here = _MACHINES.index(platform.machine())
    steps = (
        _step(_LOAD_WORD, 4),
        _step(_IF_EQUAL, _ARCHITECTURE[here], 1, 0),
        _step(_RETURN, _REFUSE),
        _step(_LOAD_WORD, 0),
        _refuse_if(_IF_AT_LEAST, _X32_CALLS),
        *(_refuse_if(_IF_EQUAL, numbers[here]) for numbers in _REFUSED_CALLS.values()),
        # A vsock reaches a virtual machine's host from any network namespace.
        _step(_IF_EQUAL, _SOCKET[here], 0, 3),
        _step(_LOAD_WORD, 16),
        _refuse_if(_IF_EQUAL, _AF_VSOCK),
        _step(_RETURN, _ALLOW),
    )
    return b"".join(steps)


def packet_filter(keep_bytes: int, broker_port: int) -> bytes:
    """Of IPv4 TCP it keeps only SYN and RST, and none of the broker's, so that honest work cannot fill it."""
    steps = (
        _step(_LOAD_BYTE, 0),
        _step(_AND, 0xF0),
        _step(_IF_EQUAL, 0x40, 0, 11),
        _step(_LOAD_BYTE, 9),
        _step(_IF_EQUAL, socket.IPPROTO_TCP, 0, 9),
        _step(_MEASURE_HEADER, 0),
        _step(_LOAD_BYTE_PAST_HEADER, 13),
        _step(_IF_ANY_BIT, SYN | RST, 0, 7),
        _step(_LOAD_WORD, 16),
        _step(_IF_EQUAL, socket.INADDR_LOOPBACK, 0, 4),
        _step(_LOAD_HALF_PAST_HEADER, 0),
        _step(_IF_EQUAL, broker_port, 3, 0),
        _step(_LOAD_HALF_PAST_HEADER, 2),
        _step(_IF_EQUAL, broker_port, 1, 0),
        _step(_RETURN, keep_bytes),
        _step(_RETURN, 0),
    )
    return b"".join(steps)
