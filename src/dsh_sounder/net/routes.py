"""Which proxy a request takes, and which certificates it trusts."""

import ipaddress
import ssl
from base64 import b64encode
from contextlib import suppress

import httpx2

from dsh_sounder.errors import SettingsError
from dsh_sounder.settings import normalize


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: httpx2.URL, setting: str | None) -> str | None:
    """The `proxy` setting always holds. The environment's and the system's proxy never get loopback."""
    if setting:
        return None if setting == normalize.DIRECT else setting
    if is_loopback(url.host):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    found = proxies.get(url.scheme) or proxies.get("all")
    if not found or proxy_bypass(url.netloc.decode()) or _in_networks(url.host, proxies.get("no", "")):
        return None
    try:
        return proxy_for(url, normalize.proxy(found))
    except ValueError:
        raise SettingsError(
            "proxy",
            f"is not set, and the {url.scheme.upper()}_PROXY, ALL_PROXY or system proxy is not an HTTP or "
            "SOCKS5 address. Correct it, or set `proxy`.",
        ) from None


def _in_networks(host: str, no_proxy: str) -> bool:
    """The standard library reads names in NO_PROXY, but not ranges such as 192.168.0.0/16."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return False


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """The system's store or `SSL_CERT_FILE`, plus `caFile`."""
    try:
        context = httpx2.create_ssl_context()
    except OSError:
        raise SettingsError(
            "", "SSL_CERT_FILE does not name a readable PEM file. Correct it, or unset it and use `caFile`."
        ) from None
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise SettingsError(
                "caFile", f"must be a readable PEM certificate file: {ca_file} is not."
            ) from None
    return context


def login_header(url: httpx2.URL) -> dict[str, str]:
    if not url.userinfo:
        return {}
    return {"authorization": "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()}


def shown(url: httpx2.URL | str) -> str:
    """An address fit for a message: no login, and no query, which may hold a token."""
    return str(httpx2.URL(url).copy_with(userinfo=b"", query=None, fragment=None))
