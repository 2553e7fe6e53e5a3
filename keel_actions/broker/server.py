"""The broker's HTTP face: Bedrock's Converse API, the declared reads, and a recorded refusal for all else."""

import asyncio
import json
import logging
import re
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from ssl import SSLContext
from urllib.parse import unquote

from aiohttp import web

from keel_actions.broker import eventstream
from keel_actions.broker.attempts import Attempts
from keel_actions.broker.codes import UNDECLARED_CALL
from keel_actions.broker.questions import Questions, Refusal
from keel_actions.broker.reads import HttpRequest, Reads
from keel_actions.broker.reads.calls import HttpResponse
from keel_actions.broker.reads.secrets import declared_secret
from keel_actions.broker.sockets import MAX_CONNECTIONS, admit_all
from keel_actions.harness.converse import SESSION_HEADER, stream_events

_MAX_MODEL_REQUEST, _MAX_READ_REQUEST = 20 << 20, 1 << 20
_MODEL_CALL = re.compile(r"/model/(.+)/(converse|converse-stream)")
_CREDENTIAL = re.compile(r"Credential=(\w+)/\d+/[\w-]+/([\w-]+)/")
_DECLARE_IT = (
    "Remove the call. If it is a read that the agent needs, declare it in manifest.yaml,"
    " under access.read or secrets."
)

# A malformed request is the agent's business, and its bytes do not belong in a log.
_UNHEARD = logging.Logger(__name__, logging.CRITICAL + 1)


async def _body(request: web.BaseRequest, limit: int) -> bytes:
    body = bytearray()
    if request.headers.get("Expect", "").lower() == "100-continue":
        # boto3 waits a second for this before it sends an object.
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > limit:
            raise Refusal(400, "ValidationException", f"A request may have {limit >> 20} MiB at most.")
    return bytes(body)


class Broker:
    def __init__(
        self,
        questions: Questions,
        reads: Reads,
        attempts: Attempts,
        access_key: str,
        secrets: Mapping[str, str],
    ) -> None:
        """`secrets` has the names that may be fetched, by variable."""
        self._questions, self._reads, self._attempts, self._secrets = questions, reads, attempts, secrets
        # With no box the broker listens on the machine's loopback, where other users can reach it.
        self._access_key = access_key
        self._server = web.Server(self._handle, access_log=None, logger=_UNHEARD, auto_decompress=False)

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        server = self._server
        admitting = asyncio.create_task(
            admit_all(listener, server, self._tls, lambda: len(server.connections))
        )
        try:
            yield
        finally:
            admitting.cancel()
            await asyncio.wait([admitting])
            server.pre_shutdown()
            await server.shutdown(0.001)

    def _undeclared(self, what: str) -> Refusal:
        self._attempts.record(UNDECLARED_CALL, f"The agent tried an undeclared call: {what}", _DECLARE_IT)
        return Refusal(403, "AccessDeniedException", "manifest.yaml does not declare this call.")

    def _tls(self, host: str, port: int) -> SSLContext | None:
        context = self._reads.tls(host, port)
        if context is None:
            self._undeclared(f"https://{host}:{port}")
        return context

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        response = await self._respond(request)
        # An agent that makes a client for each question would otherwise use up the connections.
        if len(self._server.connections) > MAX_CONNECTIONS // 2:
            response.force_close()
        return response

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        signed = _CREDENTIAL.search(request.headers.get("Authorization", ""))
        key, service = signed.groups() if signed else (None, None)
        call = _MODEL_CALL.fullmatch(request.raw_path)
        try:
            if call and request.method == "POST" and key == self._access_key:
                return await self._converse(request, unquote(call[1]), stream=call[2] != "converse")
            return await self._read(request, service)
        except Refusal as refusal:
            headers = {"X-Amzn-ErrorType": refusal.kind}
            body = {"__type": refusal.kind, "message": str(refusal)}
            return web.json_response(body, status=refusal.status, headers=headers)

    async def _converse(self, request: web.BaseRequest, model: str, *, stream: bool) -> web.Response:
        question = self._questions.of(request.headers.get(SESSION_HEADER))
        async with question.lock:
            try:
                call = {**json.loads(await _body(request, _MAX_MODEL_REQUEST)), "modelId": model}
            except (ValueError, TypeError, RecursionError) as error:
                raise Refusal(400, "ValidationException", "The request is not a JSON object.") from error
            response = await self._questions.converse(question, call)
        if stream:
            body = eventstream.framed(stream_events(response))
            return web.Response(body=body, content_type=eventstream.CONTENT_TYPE)
        return web.json_response(response)

    async def _read(self, request: web.BaseRequest, service: str | None) -> web.Response:
        url = request.raw_path
        if url.startswith("/"):
            url = f"{request.scheme}://{request.host}{url}"
        misses, asked = self._reads.misses, None
        try:
            asked = HttpRequest(request.method, url, request.headers, await _body(request, _MAX_READ_REQUEST))
            answer = await asyncio.to_thread(self._answer, asked)
        except Refusal:
            answer = None
        if self._reads.misses > misses:
            self._questions.note_missing_fixture()
        if answer is not None:
            return web.Response(status=answer.status, headers=answer.headers, body=answer.body)
        if not service:
            raise self._undeclared(f"{request.method} {url}")
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        resource = asked.argument("TableName") or asked.argument("SecretId") if asked else ""
        what = (
            f"{operation} {resource}".strip()
            if operation
            else f"{request.method} {request.rel_url.raw_path_qs}"
        )
        raise self._undeclared(f"{service} {what}")

    def _answer(self, request: HttpRequest) -> HttpResponse | None:
        secret = declared_secret(request, self._secrets)
        return self._reads.secret(*secret) if secret else self._reads.answer(request)
