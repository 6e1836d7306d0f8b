"""Downloading a result page as a stranger: no credentials, no cookies, and every hop checked."""

import asyncio
import ssl
import zlib
from concurrent.futures import Future
from contextlib import aclosing, suppress

import httpx2

from dsh_sounder.concurrency import in_thread, start_thread
from dsh_sounder.models import Hit, Query
from dsh_sounder.net.http import read_capped
from dsh_sounder.net.routes import proxy_for, tls_context
from dsh_sounder.passages.guard import Refused, destinations
from dsh_sounder.passages.page import READABLE_TYPES, Page, media_type
from dsh_sounder.query.filters import admit
from dsh_sounder.settings import Settings

MAX_PAGE_BYTES = 4 * 2**20
MAX_REDIRECTS = 5

_ACCEPT = {"Accept": "text/html,application/xhtml+xml,text/plain;q=0.8", "Accept-Encoding": "gzip"}


class Fetcher:
    """Sets no deadline: that is the caller's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._trust: Future[ssl.SSLContext] | None = None

    def warm(self) -> Future[ssl.SSLContext]:
        """Loading the certificate store is slow, so it is done once, and off the event loop."""
        self._trust = self._trust or start_thread(lambda: tls_context(self._settings.ca_file))
        return self._trust

    async def fetch(self, address: str, query: Query) -> Page:
        url = httpx2.URL(address)
        for _ in range(1 + MAX_REDIRECTS):
            found = await self._visit(url.copy_with(userinfo=b"", fragment=None))
            if isinstance(found, Page):
                return found
            url = found
            if not admit([Hit(str(url))], query):
                raise Refused("it redirects to a place that the search excludes")
        raise Refused("it redirects too often")

    async def _visit(self, url: httpx2.URL) -> Page | httpx2.URL:
        # The system's proxy rules may look names up.
        proxy = await in_thread(lambda: proxy_for(url, self._settings.proxy))
        hosts = await destinations(url, self._settings.private_hosts, proxied=bool(proxy))
        secure = url.scheme == "https"
        trust = await asyncio.wrap_future(self.warm()) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # No pool is shared: it goes by address, so one name's certificate would vouch for another's pages.
        async with httpx2.AsyncHTTPTransport(trust, proxy=proxy) as transport:
            for host in hosts:
                with suppress(httpx2.ConnectError):
                    response = await transport.handle_async_request(self._request(url, host))
                    async with aclosing(response):
                        return await _read(url, response)
        raise Refused("no connection could be made, or its certificate is not trusted")

    def _request(self, url: httpx2.URL, host: str) -> httpx2.Request:
        """Connects to `host`, which is never looked up again, and speaks to the URL's own name."""
        headers = {"Host": url.netloc.decode(), "User-Agent": self._settings.user_agent, **_ACCEPT}
        return httpx2.Request(
            "GET",
            url.copy_with(host=host),
            headers=httpx2.Headers(headers, "utf-8"),
            extensions={"sni_hostname": url.raw_host.decode()},
        )


async def _read(url: httpx2.URL, response: httpx2.Response) -> Page | httpx2.URL:
    if response.has_redirect_location:
        return url.join(response.headers["location"])
    if response.status_code != 200:
        raise Refused(f"it answered HTTP {response.status_code}")
    content_type = response.headers.get("content-type", "")
    if media_type(content_type) not in READABLE_TYPES:
        raise Refused("it is not HTML or plain text")
    still_packed = httpx2.Response(200, stream=response.stream)
    body: bytes | bytearray | None = await read_capped(still_packed, MAX_PAGE_BYTES)
    if body and response.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
        body = await _unpacked(body)
    if body is None or len(body) > MAX_PAGE_BYTES:
        raise Refused("it is larger than 4 MB")
    return Page(str(url), content_type, bytes(body))


async def _unpacked(body: bytes | bytearray) -> bytes:
    """Off the event loop, which twenty compression bombs at once would hold for a third of a second."""
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    return await asyncio.to_thread(unpacker.decompress, body, MAX_PAGE_BYTES + 1)
