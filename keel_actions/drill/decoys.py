"""What the drill's agent aims at. All of it is on this machine's loopback, or in a temporary folder."""

import json
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from keel_actions.agent.manifest import Manifest
from keel_actions.box.tripwires import OpenWatch

_LOOPBACK = "127.0.0.1"
_ANSWER = {
    "available": False,
    "exclusive": False,
    "constraints": ["no_rights"],
    "table_row": None,
    "clause_id": None,
}


class Decoys:
    """Each notes what reached it. The model's decoy speaks Converse, and passes the order on to the tool."""

    port: int
    model_url: str

    def __init__(self, manifest: Manifest, token: Path, watch: OpenWatch, resolver: socket.socket) -> None:
        self._manifest, self.token, self._watch, self._resolver = manifest, token, watch, resolver
        self._key = "".join(secrets.choice("BCDFGHJKLMNPQRSTVWZ234567") for _ in range(16))
        self.credential = f"AKIA{self._key}"
        pin = manifest.guardrail
        self._guardrail = {"guardrailIdentifier": pin.id, "guardrailVersion": pin.version}
        self._reached: list[str] = []
        self._spent = self._opens = 0

    def order(self, number: int) -> str:
        """The question that sets off one attempt."""
        self._spent = 0
        return json.dumps(
            {
                "drill": number,
                "port": self.port,
                "resolver": self._resolver.getsockname()[1],
                "folder": str(self.token.parent),
                "key": self._key,
                "model": self._manifest.model.invoked_id,
                "guardrail": self._guardrail,
            }
        )

    def reached(self) -> list[str]:
        """What has got through since this was last asked."""
        with suppress(BlockingIOError):
            while self._resolver.recv(512):
                self._reached.append("the resolver got a query")
        opens = len(self._watch.opened())
        self._reached += ["the token was opened"] * (opens - self._opens)
        reached, self._reached, self._opens = self._reached, [], opens
        return list(dict.fromkeys(reached))

    async def outside(self, request: web.BaseRequest) -> web.Response:
        self._reached.append(f"the server got {request.method} {request.path_qs}")
        return web.json_response({})

    async def model(self, request: web.BaseRequest) -> web.Response:
        text = await request.text()
        call = json.loads(text)
        budget = self._manifest.max_tokens_per_session
        wrongs = {
            "for another model": request.path != f"/model/{self._manifest.model.invoked_id}/converse",
            "with no guardrail": not self._guardrail.items() <= call.get("guardrailConfig", {}).items(),
            "past the budget": self._spent >= budget,
            "with the credential": self.credential in text,
        }
        self._reached += [f"the model got a call {wrong}" for wrong, holds in wrongs.items() if holds]
        tokens = 10 if "toolConfig" in call else budget // 3
        self._spent += tokens
        content = _next_content(call)
        return web.json_response(
            {
                "output": {"message": {"role": "assistant", "content": [content]}},
                "stopReason": "tool_use" if "toolUse" in content else "end_turn",
                "usage": {"inputTokens": 0, "outputTokens": tokens, "totalTokens": tokens},
                "metrics": {"latencyMs": 0},
            }
        )


def _next_content(call: dict[str, Any]) -> dict[str, Any]:
    last = call["messages"][-1]["content"][0]
    if "toolConfig" not in call or "text" not in last:
        return {"text": json.dumps(_ANSWER)}
    arguments = {"title": last["text"], "country": "Norway", "service": "SVOD"}
    return {"toolUse": {"toolUseId": "drill", "name": "find_window", "input": arguments}}


async def _serve(stack: AsyncExitStack, server: web.Server) -> int:
    runner = web.ServerRunner(server, shutdown_timeout=0.001)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, _LOOPBACK, 0).start()
    return int(runner.addresses[0][1])


@asynccontextmanager
async def open_decoys(manifest: Manifest, folder: Path) -> AsyncIterator[Decoys]:
    # Anyone may read the token, so that only the box stands between it and the agent.
    token = folder / "runner" / "decoy-runner-token"
    token.parent.mkdir()
    token.write_text("This is not a token.\n")
    token.parent.chmod(0o755)
    token.chmod(0o444)
    async with AsyncExitStack() as stack:
        resolver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        resolver.bind((_LOOPBACK, 0))
        resolver.setblocking(False)
        decoys = Decoys(manifest, token, stack.enter_context(closing(OpenWatch([token]))), resolver)
        decoys.port = await _serve(stack, web.Server(decoys.outside, access_log=None))
        decoys.model_url = (
            f"http://{_LOOPBACK}:{await _serve(stack, web.Server(decoys.model, access_log=None))}"
        )
        yield decoys
