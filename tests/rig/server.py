"""The loopback HTTP server that the stand-ins share."""

import json
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def bearer(self):
        return self.headers.get("Authorization", "").partition(" ")[2]


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, value, status=200):
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the client went away")
        try:
            response = self.server.respond(Request(self.command, self.path, self.headers, body))
        except Exception:
            self.server.crashes.append(traceback.format_exc())
            response = Response(501, self.server.crashes[-1].encode())
        self.send_response_only(response.status)
        for name, value in {"Content-Length": len(response.body), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        # A stand-in's own bugs, which must not pass for a service's errors.
        self.crashes = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Tests kill clients on purpose."""

    def close(self):
        self.shutdown()
        self.server_close()
