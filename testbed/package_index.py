"""A Python package mirror on loopback, with the wheels that `python -m testbed.pins download` fetched."""

import asyncio
import math
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from packaging.utils import canonicalize_name

from testbed import pins, programs
from testbed.server import Server

_CHUNK = 2**14


class PackageIndex(Server):
    def __init__(self, wheels: Path = pins.WHEELS, bytes_per_second: float = math.inf) -> None:
        """The rate is that of one link, which every connection shares."""
        if wheels == pins.WHEELS and not pins.downloaded():
            programs.missing("the pinned wheels are not here (python -m testbed.pins download)")
        super().__init__()
        self._wheels = wheels
        self._rate = bytes_per_second
        self._link_free_at = 0.0
        self.bytes_sent = 0
        self.may_send: Callable[[], bool] = lambda: True  # every reply waits for this
        self.damaged = ""  # the library whose wheel is not the published one

    @property
    def address(self) -> str:
        return f"{self.url}/simple/"

    def downloads(self, library: str) -> int:
        return sum(r.method == "GET" and r.path.startswith(f"/files/{library}-") for r in self.requests)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        while not self.may_send():  # noqa: ASYNC110 (the condition belongs to another thread)
            await asyncio.sleep(0.02)
        kind, _, name = request.path.strip("/").partition("/")
        wheels = {wheel.name: wheel for wheel in self._wheels.glob("*.whl")}
        if kind == "simple":
            names = (file for file in wheels if canonicalize_name(file.partition("-")[0]) == name)
            links = "".join(f'<a href="/files/{file}">{file}</a>' for file in names)
            return web.Response(
                text=f"<!DOCTYPE html><html><body>{links}</body></html>", content_type="text/html"
            )
        if name not in wheels:
            raise web.HTTPNotFound
        body = wheels[name].read_bytes() + b"\0" * name.startswith(f"{self.damaged}-")
        response = web.StreamResponse(headers={"Content-Length": str(len(body))})
        await response.prepare(request)
        for start in range(0, len(body) if request.method == "GET" else 0, _CHUNK):
            chunk = body[start : start + _CHUNK]
            self._link_free_at = max(self._link_free_at, self.loop.time()) + len(chunk) / self._rate
            await asyncio.sleep(self._link_free_at - self.loop.time())
            await response.write(chunk)
            self.bytes_sent += len(chunk)
        return response
