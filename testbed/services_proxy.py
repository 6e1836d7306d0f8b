"""Every public service under its real host name, behind a loopback proxy that ends TLS with a test CA."""

import asyncio
import contextlib
import functools
import ssl
from pathlib import Path
from typing import Self

import trustme
from aiohttp import web

from testbed.server import RECORD, Server
from testbed.services import HOSTED, KEY, FakeBing, FakeSource, FakeTavily


@functools.cache
def certificates() -> tuple[trustme.CA, ssl.SSLContext]:
    kinds = (*HOSTED.values(), FakeBing)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    names = [host for kind in kinds for host in kind.hosts]
    authority.issue_cert("127.0.0.1", "docs.example", *names).configure_cert(context)
    return authority, context


class PublicServices(Server):
    """Pass `settings`, or `environment`, to the product. Nothing is ever forwarded off this machine.

    sources      each imitation by name, with its own `requests`, `results` and `fault`
    unreachable  host names for which the proxy refuses a tunnel
    silent       host names for which it never answers, as when a firewall drops the packets
    tunnels      the head of every CONNECT request
    """

    def __init__(self, folder: Path) -> None:
        authority, context = certificates()
        super().__init__(tls=context)
        self.ca_file = folder / "test-ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        self.tavily = FakeTavily(keys={KEY: "good", "keyless": "good"})
        self.bing = FakeBing()
        self.sources: dict[str, FakeSource] = {name: kind() for name, kind in HOSTED.items()}
        self.sources |= {"tavily": self.tavily, "bing": self.bing}
        self.silent: set[str] = set()
        self.unreachable: set[str] = set()
        self.tunnels: list[str] = []

    @property
    def settings(self) -> dict[str, str]:
        return {"proxy": self.proxy, "caFile": str(self.ca_file)}

    @property
    def environment(self) -> dict[str, str]:
        return {"HTTPS_PROXY": self.proxy, "https_proxy": self.proxy, "SSL_CERT_FILE": str(self.ca_file)}

    def __enter__(self) -> Self:
        super().__enter__()
        listening = asyncio.start_server(self._tunnel, "127.0.0.1", 0)
        self._listener = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        self.proxy = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *details: object) -> None:
        self.loop.call_soon_threadsafe(self._listener.close)
        super().__exit__(*details)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        for source in self.sources.values():
            if request.host in source.hosts:
                source.requests.append(request[RECORD])
                return await source.handle(request)
        raise web.HTTPMisdirectedRequest

    async def _tunnel(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            self.tunnels.append(head)
            host = head.split()[1].removesuffix(":443")
            if host in self.silent:
                await reader.read()
                return
            if host in self.unreachable:
                writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
                return
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_relay(reader, to_server), _relay(from_server, writer))


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
