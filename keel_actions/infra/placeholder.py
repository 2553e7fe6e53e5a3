"""What a runtime runs between its enrolment and its first release: healthy, and with nothing to say."""

from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'{"status": "Healthy"}')

    def do_POST(self) -> None:
        self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "Nothing has been released")


if __name__ == "__main__":
    HTTPServer(("", 8080), Handler).serve_forever()
