"""Which proxy a request takes, what a failing one is called, and when a request is resent."""

import asyncio
import contextlib
import os
import socket
import sys
import threading
import types

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder import SearchError, Settings, Sounder, search
from dsh_sounder.errors import Unreachable
from dsh_sounder.net import proxies
from dsh_sounder.net.http import Http
from dsh_sounder.net.routes import proxy_for
from testbed import faults
from testbed.fake_searxng import FakeSearxng
from testbed.services_proxy import PublicServices, certificates

PROXY = "http://127.0.0.1:7890"  # never connected to
REGISTRY_PATH = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"

pytestmark = pytest.mark.usefixtures("no_proxy")


def route(address):
    return proxy_for(httpx2.URL(address), None)


@pytest.fixture
def system_proxy(monkeypatch):
    """Sets Windows' proxy: in Wine's throwaway registry, and elsewhere in an imitation."""
    if os.environ.get("DSH_SOUNDER_WINE") == "1":
        import winreg

        def change(server, override="", enabled=1):
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, REGISTRY_PATH) as key:
                winreg.SetValueEx(key, "ProxyEnable", 0, winreg.REG_DWORD, enabled)
                winreg.SetValueEx(key, "ProxyServer", 0, winreg.REG_SZ, server)
                winreg.SetValueEx(key, "ProxyOverride", 0, winreg.REG_SZ, override)

    else:
        values = []
        registry = types.SimpleNamespace(
            HKEY_CURRENT_USER=0,
            OpenKey=lambda _, path: contextlib.nullcontext({REGISTRY_PATH: values}[path]),
            QueryInfoKey=lambda key: (0, len(key), 0),
            EnumValue=lambda key, index: (*key[index], 1),
        )
        monkeypatch.setitem(sys.modules, "winreg", registry)
        monkeypatch.setattr(proxies, "sys", types.SimpleNamespace(platform="win32"))

        def change(server, override="", enabled=1):
            values[:] = {"ProxyEnable": enabled, "ProxyServer": server, "ProxyOverride": override}.items()

    yield change
    change("", enabled=0)


@pytest.mark.parametrize(
    ("entries", "direct", "proxied"),
    [
        ("*.corp", "searx.corp", "searx.corp.example"),
        (".corp", "a.b.corp", "xcorp"),
        ("Example.COM.", "example.com", "badexample.com"),
        ("10.*", "10.1.2.3", "110.1.2.3"),
        ("a.example b.example;c.example", "b.example", "d.example"),
        ("a.example:80", "a.example", "a.example:8080"),
        ("192.168.0.0/16", "192.168.3.4:8888", "192.169.0.1"),
        ("169.254/16", "169.254.9.9", "169.253.9.9"),
        ("[fd00::1]:80,fd01::/16", "[fd01::7]", "[fd00::1]:81"),
        ("fd00::1", "[fd00::1]", "[fd00::2]"),
        ("<local>", "searx", "searx.example"),
        ("http://a.example/", "a.example", "b.example"),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, entries, direct, proxied):
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", entries)
    assert (route(f"http://{direct}"), route(f"http://{proxied}")) == (None, PROXY)


@given(st.text("*.:/[]<>?!,; 019ab"))
def test_no_proxy_is_never_an_error(entries):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HTTP_PROXY", PROXY)
        patch.setenv("NO_PROXY", entries)
        assert {route("http://10.0.0.1"), route("http://a.example")} <= {None, PROXY}


def test_http_proxy_alone_carries_https_too_as_in_dsh(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    assert route("https://a.example") == PROXY
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1080")
    assert (route("http://a.example"), route("https://a.example")) == (PROXY, "socks5://127.0.0.1:1080")


@pytest.mark.parametrize(
    ("server", "plain", "secure"),
    [
        ("127.0.0.1:7890", PROXY, PROXY),
        ("https=127.0.0.1:7890", None, PROXY),
        ("socks=127.0.0.1:1080", "socks5://127.0.0.1:1080", "socks5://127.0.0.1:1080"),
        ("http=127.0.0.1:7890;socks=127.0.0.1:1080", PROXY, "socks5://127.0.0.1:1080"),
    ],
)
def test_the_forms_of_the_system_proxy(system_proxy, server, plain, secure):
    system_proxy(server)
    assert (route("http://a.example"), route("https://a.example")) == (plain, secure)
    system_proxy(server, enabled=0)
    assert route("https://a.example") is None


def test_no_proxy_adds_to_the_exceptions_of_the_system_proxy(system_proxy, monkeypatch):
    system_proxy("127.0.0.1:7890", "192.168.*;<local>")
    monkeypatch.setenv("NO_PROXY", "a.example")
    hosts = ("a.example", "192.168.1.2", "nas", "b.example")
    assert [route(f"http://{host}") for host in hosts] == [None, None, None, PROXY]


async def test_the_next_search_follows_a_change_of_the_system_proxy(system_proxy):
    with FakeSearxng() as first, FakeSearxng() as second:
        async with Sounder(Settings(endpoint="http://searx.example")) as sounder:
            for proxy, query in ((first, "list"), (second, "dict")):
                system_proxy(f"127.0.0.1:{proxy.port}")
                await sounder.search(query)
    assert (first.queries, second.queries) == (["list"], ["dict"])


@pytest.mark.parametrize(("status", "fix"), [(502, "`direct`.*NO_PROXY"), (407, "login")])
def test_a_proxys_own_failure_names_the_proxy(searxng, monkeypatch, status, fix):
    searxng.fault = faults.status(status, "<h1>No</h1>")
    monkeypatch.setenv("HTTP_PROXY", searxng.url)
    with pytest.raises(SearchError, match=f"the proxy {searxng.url}, which answered HTTP {status}.*{fix}"):
        search("list", endpoint="http://searx.lan:8888")


@contextlib.contextmanager
def cutting(server, cuts):
    """A port that hangs up on the first handshakes, and passes later connections on to `server`."""
    seen = []

    def pump(source, sink):
        with contextlib.suppress(OSError), source, sink:
            while data := source.recv(2**16):
                sink.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while client := listener.accept()[0]:
                seen.append(client)
                if len(seen) <= cuts:
                    with client:
                        client.recv(2**16)
                    continue
                upstream = socket.create_connection(("127.0.0.1", server.port))
                for ends in ((client, upstream), (upstream, client)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}", seen


def test_a_cut_handshake_is_tried_once_more(tmp_path):
    authority, context = certificates()
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    with FakeSearxng(tls=context) as server:
        with cutting(server, 1) as (address, _):
            assert search("list", endpoint=address, caFile=pem).sources
        with cutting(server, 9) as (address, seen), pytest.raises(SearchError, match="handshake") as failure:
            search("list", endpoint=address, caFile=pem)
    assert len(seen) == 2
    assert "http://" not in str(failure.value)


@pytest.mark.parametrize("settings", [{"backend": "tavily"}, {"headers": {"X-Token": "${TAVILY_API_KEY}"}}])
def test_plain_http_is_never_advised_where_a_key_is_sent(searxng, monkeypatch, settings):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-0123456789abcdef")
    with pytest.raises(SearchError, match="TLS handshake") as failure:
        search("list", endpoint=searxng.url.replace("http", "https"), **settings)
    assert "http://" not in str(failure.value)


async def test_many_dropped_connections_cost_one_counted_resend():
    used, resends, all_open = set(), [], asyncio.Event()

    class Forgetful(FakeSearxng):
        async def handle(self, request):
            if request.transport in used:
                return await faults.reset(request)
            used.add(request.transport)
            if len(used) == 8:
                all_open.set()
            await all_open.wait()
            return await super().handle(request)

    async def count():
        resends.append(1)

    with Forgetful() as server:
        async with contextlib.aclosing(Http(Settings())) as http:
            await asyncio.gather(*(http.send("GET", f"{server.url}/healthz") for _ in range(8)))
            assert (await http.send("GET", f"{server.url}/healthz", before_resend=count)).text == "OK"
    assert (len(server.requests), len(resends)) == (10, 1)


async def test_a_failing_transport_that_was_handed_in_is_asked_once():
    asked = []

    def fail(request):
        asked.append(request)
        raise httpx2.ReadError("reset")

    with pytest.raises(Unreachable, match="closed the connection"):
        await Http(Settings(), transport=httpx2.MockTransport(fail)).send("GET", "http://a.example/")
    assert len(asked) == 1


@pytest.mark.parametrize("blocked", [False, True])
async def test_a_server_counts_as_reached_once_its_handshake_ends(tmp_path, blocked):
    with PublicServices(tmp_path) as services:
        services.unreachable |= {"api.tavily.com"} if blocked else set()
        async with contextlib.aclosing(Http(Settings(**services.settings))) as http:
            with contextlib.suppress(Unreachable):
                await http.send("GET", "https://api.tavily.com/")
    assert http.reached != blocked


async def test_a_warmed_connection_is_the_one_that_the_search_uses():
    ports = []

    class Watched(FakeSearxng):
        async def handle(self, request):
            ports.append(request.transport.get_extra_info("peername")[1])
            return await super().handle(request)

    with Watched() as server:
        address = httpx2.URL(f"http://me:secret@127.0.0.1:{server.port}/search?q=list")
        async with contextlib.aclosing(Http(Settings())) as http:
            await http.warm(address)
            await http.send("GET", address)
    first = server.requests[0]
    assert (first.method, first.path, first.params, "authorization" in first.headers) == (
        "HEAD",
        "/",
        {},
        False,
    )
    assert ports[0] == ports[1]
