"""Any HTTP agent as a channel.

pyreqwest, because the gate is short-lived: importing aiohttp takes longer than 1,000 questions do here.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from http import HTTPStatus

from pyreqwest.client import Client, ClientBuilder
from pyreqwest.exceptions import BuilderError, ConnectError, ConnectTimeoutError, RequestError

from keel_actions import __version__
from keel_actions.agent.channel import RunningAgent, Setting, TransientError
from keel_actions.agent.reply import Reply
from keel_actions.core.codes import USAGE
from keel_actions.core.findings import KeelError
from keel_actions.evals.ask import UnreadableReplyError
from keel_actions.evals.codes import UNREACHABLE
from keel_actions.evals.endpoint import Endpoint

MAX_REPLY_BYTES = 8 << 20
SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"

_CONNECT_SECONDS = 5
# Most replies fit, and come in one step.
_CHUNK_BYTES = 1 << 16
_TRANSIENT = {408, 409, 425, 429, 500, 502, 503, 504, 529}
_MALFORMED = (400, 415, 422)
_HINTS = {
    **dict.fromkeys((301, 302, 303, 307, 308), "redirects are not followed, so give the final address"),
    **dict.fromkeys(_MALFORMED, "if the agent has its own request format, give --request"),
    **dict.fromkeys((401, 403), "check the credentials in --header"),
    **dict.fromkeys((404, 405), "--url is the whole address to POST to, with its path"),
}


def _seconds_until(retry_after: str | None) -> float | None:
    if retry_after:
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError):
            if moment := parsedate_tz(retry_after):
                return mktime_tz(moment) - time.time()
    return None


def _root_cause(error: RequestError) -> str:
    """The outer messages quote the URL, with its query."""
    causes = error.details["causes"]
    return causes[-1]["message"] if causes else type(error).__name__


def _unreachable(address: str, cause: str) -> KeelError:
    fix = "Start the agent and wait until it listens, or correct --url."
    if "certificate" in cause:
        fix = "Mend the certificate, or name the authority that issued it in SSL_CERT_FILE."
    return UNREACHABLE.error(f"Cannot connect to {address}: {cause}.", fix)


class UrlChannel:
    def __init__(self, client: Client, endpoint: Endpoint, timeout: float) -> None:
        self.client, self.endpoint, self.timeout = client, endpoint, timeout
        self.reached = False

    async def ask(self, prompt: str, session: str) -> Reply:
        started = time.monotonic()
        try:
            return self.endpoint.reply(await self._post(prompt, session))
        except BuilderError:
            raise USAGE.error("--url is not an address that can be asked.", "Check its spelling.") from None
        except RequestError as error:
            # The client reports its timeout as a failure to connect.
            if time.monotonic() - started >= self.timeout:
                raise TransientError(f"no reply within {self.timeout:g} s (--timeout)") from None
            if isinstance(error, ConnectError | ConnectTimeoutError) and not self.reached:
                raise _unreachable(self.endpoint.address, _root_cause(error)) from None
            raise TransientError(_root_cause(error)) from None

    async def _post(self, prompt: str, session: str) -> bytes:
        request = self.client.post(self.endpoint.url).body_bytes(self.endpoint.body(prompt, session))
        if SESSION_HEADER.lower() not in self.endpoint.headers:
            request = request.header(SESSION_HEADER, session)
        async with request.build_streamed() as response:
            self.reached = True
            if (status := response.status) in _TRANSIENT:
                raise TransientError(f"HTTP {status}", _seconds_until(response.get_header("Retry-After")))
            if status in _MALFORMED:
                said = bytes(await response.body_reader.read(_CHUNK_BYTES) or b"").decode(errors="replace")
                raise UnreadableReplyError(f"HTTP {status}; {_HINTS[status]}. It said: {said}", quotes=True)
            # Other refusals are not read: they tend to echo credentials, and help little.
            if status >= HTTPStatus.MULTIPLE_CHOICES:
                raise UnreadableReplyError("; ".join(filter(None, (f"HTTP {status}", _HINTS.get(status)))))
            reader, body = response.body_reader, bytearray()
            while chunk := await reader.read(_CHUNK_BYTES):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise UnreadableReplyError(f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
                if len(chunk) < _CHUNK_BYTES:
                    break
            return bytes(body)


@asynccontextmanager
async def open_url(endpoint: Endpoint, timeout: float) -> AsyncIterator[RunningAgent]:
    builder = (
        ClientBuilder()
        .user_agent(f"keel/{__version__}")
        .default_headers({"content-type": "application/json", **endpoint.headers})
        # A redirect would take the headers to an address that the user never gave.
        .follow_redirects(False)
        .timeout(timedelta(seconds=timeout))
        .connect_timeout(timedelta(seconds=_CONNECT_SECONDS))
    )
    async with builder.build() as client:
        setting = Setting(backend="url", model=endpoint.address, isolation="none", trace="self-reported")
        yield RunningAgent(UrlChannel(client, endpoint, timeout), setting)
