"""The one seam to the network: warm connections, a size cap, and failures that name their cause."""

import json
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from dsh_sounder.errors import Unavailable, Unreachable
from dsh_sounder.net.routes import proxy_for, shown, tls_context
from dsh_sounder.settings import BackendSettings

MAX_REPLY_BYTES = 8 * 2**20
CONNECT_SECONDS = 10.0

# An agent's searches are minutes apart, and the library's default drops a connection after 5 s.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=300)
# Routers forget an idle connection without a word, and the next search on it would hang.
_IDLE_OPTION = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", None)
_KEEP_ALIVE = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *([(socket.IPPROTO_TCP, _IDLE_OPTION, 25)] if _IDLE_OPTION else []),
]


@dataclass(frozen=True, slots=True)
class Response:
    url: httpx2.URL
    status: int
    headers: httpx2.Headers
    text: str

    def json(self) -> dict[str, Any] | None:
        """The body, if it is a JSON object."""
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    @property
    def location(self) -> httpx2.URL | None:
        """Where a redirect points."""
        if self.status // 100 != 3 or "location" not in self.headers:
            return None
        try:
            return self.url.join(self.headers["location"])
        except (httpx2.InvalidURL, ValueError):
            return None


class Http:
    """Keeps no cookies, follows no redirect and sets no overall deadline: those are the caller's."""

    def __init__(
        self,
        settings: BackendSettings,
        connect_seconds: float = CONNECT_SECONDS,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        """A `transport` takes every request, whatever the proxy and certificate settings. It stays open."""
        self._transport = transport
        self._settings = settings
        self._connect_seconds = connect_seconds
        self._routes: dict[tuple[str, bytes], tuple[httpx2.AsyncHTTPTransport, str | None]] = {}

    async def send(
        self,
        method: str,
        url: httpx2.URL | str,
        *,
        params: Mapping[str, str | int] | None = None,
        body: object = None,
        form: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        before_resend: Callable[[], Awaitable[None]] | None = None,
    ) -> Response:
        target = httpx2.URL(url).copy_merge_params(params) if params else httpx2.URL(url)
        sent = httpx2.Headers({"User-Agent": self._settings.user_agent, "Accept-Encoding": "gzip"}, "utf-8")
        sent.update(httpx2.Headers(headers, "utf-8"))
        request = httpx2.Request(
            method,
            target,
            json=body,
            data=form,
            headers=sent,
            extensions={"timeout": {"connect": self._connect_seconds}},
        )
        transport, proxy = (self._transport, None) if self._transport else self._route(target)
        try:
            response = await _deliver(request, transport, before_resend)
            try:
                content = await read_capped(response, MAX_REPLY_BYTES)
            finally:
                await response.aclose()
        except (httpx2.HTTPError, OSError) as error:
            raise _explain(error, proxy) from None
        if content is None:
            raise Unavailable(
                "sent a reply of more than 8 MB, which was refused", "Check that `endpoint` is a search API."
            )
        return Response(
            target, response.status_code, response.headers, content.decode("utf-8-sig", "replace")
        )

    async def aclose(self) -> None:
        for transport, _ in self._routes.values():
            await transport.aclose()
        self._routes.clear()

    def _route(self, url: httpx2.URL) -> tuple[httpx2.AsyncHTTPTransport, str | None]:
        origin = url.scheme, url.netloc
        if origin not in self._routes:
            proxy = proxy_for(url, self._settings.proxy)
            # Loading the certificate store takes longer than a whole local search, so plain HTTP skips it.
            secure = url.scheme == "https"
            trust = tls_context(self._settings.ca_file) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            transport = httpx2.AsyncHTTPTransport(
                trust, proxy=proxy, limits=_LIMITS, socket_options=_KEEP_ALIVE
            )
            self._routes[origin] = transport, proxy
        return self._routes[origin]


async def _deliver(
    request: httpx2.Request,
    transport: httpx2.AsyncBaseTransport,
    before_resend: Callable[[], Awaitable[None]] | None,
) -> httpx2.Response:
    """A kept connection may close just as it is reused. Only a failure on a new one is the server's."""
    connected = False

    async def trace(event: str, _: object) -> None:
        nonlocal connected
        connected = connected or "connect_tcp" in event

    request.extensions["trace"] = trace
    while True:
        try:
            return await transport.handle_async_request(request)
        except (httpx2.NetworkError, httpx2.RemoteProtocolError):
            if connected:
                raise
        if before_resend:
            await before_resend()


async def read_capped(response: httpx2.Response, limit: int) -> bytearray | None:
    """The unpacked body, or None as soon as it passes `limit` bytes."""
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            return None
    return content


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _explain(error: Exception, proxy: str | None) -> Unavailable:
    """Only our own words: a library's message may quote a header."""
    causes = list(_causes(error))
    via = f" through the proxy {shown(proxy)}" if proxy else ""
    check_proxy = "Check that the proxy is running, or set `proxy` (`direct` for none)."
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Unreachable(
                f"failed the TLS certificate check ({getattr(cause, 'verify_message', 'not trusted')})",
                "Add a private CA to the system store, or name its PEM file in `caFile` or SSL_CERT_FILE.",
            )
    if isinstance(error, httpx2.ProxyError):
        return Unreachable(f"could not be reached{via}, which refused the request", check_proxy)
    if isinstance(error, httpx2.DecodingError):
        return Unavailable("sent a compressed reply that is damaged", "Check any proxy in front of it.")
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | ssl.SSLError):
        return Unreachable(
            f"closed the connection{via} without a complete HTTP reply",
            "Try again. If it lasts, check the server's log, and whether it wants http:// or https://.",
        )
    if isinstance(error, httpx2.ConnectTimeout):
        fix = "Check the address and the firewall; from some networks it needs a `proxy`."
        return Unreachable(f"timed out while connecting{via}", check_proxy if proxy else fix)
    if any(isinstance(cause, ssl.SSLError) for cause in causes):
        return Unreachable(
            f"failed the TLS handshake{via}", "If the server speaks plain HTTP, write http://."
        )
    if proxy:
        return Unreachable(f"could not be reached{via}", check_proxy)
    if any(isinstance(cause, socket.gaierror) for cause in causes):
        return Unreachable("has a host name that does not resolve", "Check its spelling, and your network.")
    return Unreachable(
        "refused the connection or cannot be reached",
        "Check that the server is running, and that `endpoint` has the right host and port.",
    )
