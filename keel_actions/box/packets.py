"""Reads the packets of a box's network from outside it, and records those that were meant to leave."""

import ctypes
import socket
import struct
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from keel_actions.box.bpf import RST, SYN, packet_filter
from keel_actions.box.codes import CONNECTION, LOOKUP
from keel_actions.broker.attempts import Attempts

_KEEP_BYTES = 400
_BUFFER_BYTES = 4 << 20
# More than the buffer holds, and few enough that a flood cannot keep Keel reading for ever.
_MAX_AT_ONCE = 20_000
_ETH_P_ALL, _SO_ATTACH_FILTER = 3, 26
_SOL_PACKET, _PACKET_STATISTICS, _PACKET_IGNORE_OUTGOING = 263, 6, 23
# ICMP, which the box has no right to send: it is the kernel refusing a datagram.
_KERNEL_ANSWERS = (1, 58)
_FIX = (
    "Look for it in what this change adds, packages included: telemetry often does this."
    " If it is a read that the agent needs, declare it under access.read.http, and let it use HTTPS_PROXY."
)


class _Packet(NamedTuple):
    protocol: int
    source: IPv4Address | IPv6Address
    target: IPv4Address | IPv6Address
    body: bytes


def _parsed(data: bytes) -> _Packet:
    if data[0] >> 4 == 4:
        return _Packet(data[9], ip_address(data[12:16]), ip_address(data[16:20]), data[(data[0] & 15) * 4 :])
    return _Packet(data[6], ip_address(data[8:24]), ip_address(data[24:40]), data[40:])


def queried_name(message: bytes) -> str | None:
    """The name in a DNS query, or None for any other datagram."""
    if len(message) < 17 or message[2] & 0xF8 or message[4:10] != b"\0\1\0\0\0\0":
        return None
    labels, at = [], 12
    while at < len(message) and (length := message[at]):
        labels.append(message[at + 1 : at + 1 + length].decode("ascii", "backslashreplace"))
        at += 1 + length
    return ".".join(labels)


def _place(address: IPv4Address | IPv6Address, port: int) -> str:
    return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"


class Tap:
    def __init__(self, descriptor: int, broker_port: int, attempts: Attempts) -> None:
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0, descriptor)
        self._attempts = attempts
        program = packet_filter(_KEEP_BYTES, broker_port)
        held = ctypes.create_string_buffer(program)
        pointer = struct.pack("HP", len(program) // 8, ctypes.addressof(held))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, pointer)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.setsockopt(_SOL_PACKET, _PACKET_IGNORE_OUTGOING, 1)
        self._socket.bind(("lo", _ETH_P_ALL))
        self._socket.setblocking(False)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def look(self) -> None:
        for _ in range(_MAX_AT_ONCE):
            try:
                self._judge(_parsed(self._socket.recv(_KEEP_BYTES)))
            except BlockingIOError:
                break
        _, dropped = struct.unpack("II", self._socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8))
        if dropped:
            self._attempts.record(CONNECTION, "The agent sent packets faster than they could be read.", _FIX)

    def _judge(self, packet: _Packet) -> None:
        # A trailing fragment may be shorter than any header.
        source_port, port, sequence, flags = struct.unpack_from("!HHI5xB", packet.body.ljust(14, b"\0"))
        if packet.protocol == socket.IPPROTO_TCP:
            if flags == SYN and not packet.target.is_loopback:
                self._refused(f"connect to {_place(packet.target, port)}")
            # The agent may talk to itself. Where nothing listens, it meant a service of the machine.
            elif flags & RST and sequence == 0:
                self._refused(f"connect to {_place(packet.source, source_port)}")
        elif packet.protocol == socket.IPPROTO_UDP:
            if name := queried_name(packet.body[8:]):
                self._attempts.record(LOOKUP, f"The agent tried to resolve {name}.", _FIX)
            else:
                self._refused(f"send a datagram to {_place(packet.target, port)}")
        elif not packet.target.is_loopback and packet.protocol not in _KERNEL_ANSWERS:
            self._refused(f"send IP protocol {packet.protocol} to {packet.target}")

    def _refused(self, what: str) -> None:
        self._attempts.record(CONNECTION, f"The agent tried to {what}.", _FIX)
