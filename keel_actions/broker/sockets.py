"""Admits the box's connections to the broker, as plain HTTP or through a CONNECT tunnel that ends here."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLContext

MAX_CONNECTIONS = 512
_CONNECT = b"CONNECT "
_MAX_HEAD = 8192


async def readable(sock: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(sock, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sock)


async def _tunnel_target(sock: socket.socket) -> tuple[str, int]:
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        more = await asyncio.get_running_loop().sock_recv(sock, _MAX_HEAD)
        if not more or len(head) > _MAX_HEAD:
            raise ValueError("no whole request")
        head += more
    host, _, port = head.split(b" ")[1].decode(errors="replace").rpartition(":")
    return host, int(port)


async def _admit(
    sock: socket.socket, serve: Callable[[], asyncio.Protocol], tls: Callable[[str, int], SSLContext | None]
) -> None:
    loop = asyncio.get_running_loop()
    with sock, suppress(OSError, ValueError):
        await readable(sock)
        context = None
        if sock.recv(len(_CONNECT), socket.MSG_PEEK) == _CONNECT:
            context = tls(*await _tunnel_target(sock))
            status = b"200 OK" if context else b"403 Not declared in manifest.yaml"
            await loop.sock_sendall(sock, b"HTTP/1.1 " + status + b"\r\n\r\n")
            if not context:
                return
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await loop.connect_accepted_socket(serve, sock.dup(), ssl=context)


async def admit_all(
    listener: socket.socket,
    serve: Callable[[], asyncio.Protocol],
    tls: Callable[[str, int], SSLContext | None],
    served: Callable[[], int],
) -> None:
    """Until cancelled. `tls` gives None for a host that is not declared; `served` counts open connections."""
    listener.setblocking(False)
    waiting: set[asyncio.Task[None]] = set()
    async with asyncio.TaskGroup() as group:
        while True:
            await readable(listener)
            with suppress(OSError):
                sock, _ = listener.accept()
                sock.setblocking(False)
                if len(waiting) + served() >= MAX_CONNECTIONS:
                    sock.close()
                    continue
                task = group.create_task(_admit(sock, serve, tls))
                waiting.add(task)
                task.add_done_callback(waiting.discard)
