"""A loopback agent that knows the generated questions, and costs next to nothing."""

import asyncio
import json
import re
import threading
from contextlib import suppress

from benchmarks.inputs import answer

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_NUMBER = re.compile(rb"Title (\d+)")


class Agent:
    def __init__(self) -> None:
        self.delay = 0.0
        # The question that it answers wrongly.
        self.wrong: int | None = None
        self.asked: list[int] = []
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/invocations"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                request = await reader.readexactly(int(_LENGTH.findall(head)[0]))
                self.asked.append(number := int(_NUMBER.findall(request)[0]))
                if self.delay:
                    await asyncio.sleep(self.delay)
                given = answer(number + (number == self.wrong))
                calls = [{"name": "find_window", "input": {}, "result": given}]
                body = json.dumps({"answer": given, "tool_calls": calls}).encode()
                start = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (start, len(body), body))
        writer.close()
