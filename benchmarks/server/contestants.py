"""Each contestant is a running server, and gives every caller a way to search on it."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

import aiohttp
import psutil

from benchmarks.speed import rivals
from testbed.team import TeamServer, bearer
from testbed.valkey import DURABLE, Valkey, free_port

TOKEN = "a-token-for-the-benchmark"
_MCP = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}

Search = Callable[[str], Awaitable[bytes]]


class Running(NamedTuple):
    connect: Callable[[aiohttp.ClientSession], Awaitable[Search]]
    process: psutil.Process | None = None


async def _searxng_caller(url: str, session: aiohttp.ClientSession) -> Search:
    async def search(query: str) -> bytes:
        params = {"q": query, "format": "json"}
        async with session.get(f"{url}/search", params=params, headers=bearer(TOKEN)) as reply:
            return await reply.read()

    return search


async def _mcp_caller(
    url: str, call: Callable[[str], dict[str, object]], session: aiohttp.ClientSession
) -> Search:
    """A bare client, so that no client library's time is charged to a server."""
    headers = _MCP | bearer(TOKEN)

    async def post(**message: object) -> bytes:
        async with session.post(f"{url}/mcp", json={"jsonrpc": "2.0", **message}, headers=headers) as reply:
            if own := reply.headers.get("Mcp-Session-Id"):
                headers["Mcp-Session-Id"] = own
            return await reply.read()

    client = {"name": "benchmark", "version": "1"}
    greeting = {"protocolVersion": _MCP["MCP-Protocol-Version"], "capabilities": {}, "clientInfo": client}
    await post(id=0, method="initialize", params=greeting)
    await post(method="notifications/initialized")
    return lambda query: post(id=1, method="tools/call", params=call(query))


@asynccontextmanager
async def backend_alone(backend: str) -> AsyncIterator[Running]:
    yield Running(partial(_searxng_caller, backend))


@asynccontextmanager
async def ours(backend: str, *, mcp: bool = False, store: bool = False) -> AsyncIterator[Running]:
    """With a store the backend has a cap, so that every search waits for a count that is on disk."""

    def call(query: str) -> dict[str, object]:
        return {"name": "web_search", "arguments": {"queries": [query]}}

    with ExitStack() as stack:
        shared = {"store": stack.enter_context(Valkey(*DURABLE)).url, "monthlyLimit": 10**9} if store else {}
        server = stack.enter_context(TeamServer(tokens=f"team:{TOKEN}", endpoint=backend, **shared))
        caller = partial(_mcp_caller, server.url, call) if mcp else partial(_searxng_caller, server.url)
        yield Running(caller, server.process)


@asynccontextmanager
async def mcp_searxng(backend: str) -> AsyncIterator[Running]:
    """Its limits are raised: by default it takes 16 searches at once, and 300 a minute."""

    def call(query: str) -> dict[str, object]:
        return {"name": "searxng_web_search", "arguments": {"query": query, "num_results": 8}}

    port = free_port()
    variables = {
        "SEARXNG_URL": backend,
        "MCP_HTTP_PORT": str(port),
        "MCP_TOOL_MAX_IN_FLIGHT": "256",
        "MCP_TOOL_RATE_WINDOW_MS": "1000",
        **dict.fromkeys(("MCP_TOOL_RATE_MAX", "MCP_RATE_INIT_MAX"), "10000"),
        "MCP_RATE_SESSION_MAX": "10000000",
    }
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = psutil.Popen([rivals.node(), rivals.MCP_SEARXNG], env=os.environ | variables, **quiet)
    try:
        while process.poll() is None and not process.net_connections():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        yield Running(partial(_mcp_caller, f"http://127.0.0.1:{port}", call), process)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


SERVERS = {
    "dsh-sounder, `/search`": ours,
    "dsh-sounder, `/search`, a cap in the store": partial(ours, store=True),
    "dsh-sounder, `/mcp`": partial(ours, mcp=True),
    "mcp-searxng, `/mcp`": mcp_searxng,
}
