"""The proxies that the environment or the system names, and the hosts that they leave out.

They are read afresh for each request, since users switch them while DSH runs. The standard library's own
bypass check is not used, because on Windows and macOS it waits for DNS.
"""

import ipaddress
import os
import re
import sys
from fnmatch import fnmatchcase

import httpx2


def ambient_proxy(url: httpx2.URL) -> str | None:
    """The proxy for `url`, as it was written. Variables win over the system, and mean what they do to DSH."""
    http, https, every = proxy_variables()
    bypass = _variable("no_proxy")
    found: str | None = (https or every or http) if url.scheme == "https" else (http or every)
    if not (http or https or every):
        proxies, exceptions = _system_proxies()
        # Windows takes `socks=` for version 4, but the programs that write it all serve version 5.
        socks = "socks" in proxies and "socks5://" + proxies["socks"].rpartition("://")[2]
        found, bypass = proxies.get(url.scheme) or socks or None, f"{bypass},{exceptions}"
    if found and not any(_covers(entry, url) for entry in re.findall(r"[^\s,;]+", bypass.lower())):
        return found
    return None


def proxy_variables() -> tuple[str, ...]:
    return tuple(map(_variable, ("http_proxy", "https_proxy", "all_proxy")))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip() or os.environ.get(name.upper(), "").strip()


def _system_proxies() -> tuple[dict[str, str], str]:
    """Proxies by scheme, and the list of exceptions."""
    if sys.platform == "win32":
        import winreg

        path = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
        try:
            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
                values = dict(winreg.EnumValue(key, at)[:2] for at in range(winreg.QueryInfoKey(key)[1]))
        except OSError:
            return {}, ""
        server = str(values.get("ProxyServer", "")).strip() if values.get("ProxyEnable") else ""
        proxies = dict(re.findall(r"(\w+)=([^\s;]+)", server)) or {"http": server, "https": server}
        return proxies, str(values.get("ProxyOverride", ""))
    elif sys.platform == "darwin":  # noqa: RET505 (mypy follows only this form)
        from _scproxy import _get_proxies, _get_proxy_settings  # type: ignore[import-not-found]

        settings = _get_proxy_settings()
        local = ["<local>"] if settings.get("exclude_simple") else []
        return _get_proxies(), ",".join([*filter(None, settings.get("exceptions", ())), *local])
    else:
        return {}, ""


def _covers(entry: str, url: httpx2.URL) -> bool:
    """A domain with its subdomains, a pattern such as `10.*`, a range, or `<local>`; perhaps with a port."""
    host = url.host.rstrip(".")
    if entry == "<local>":
        return "." not in host and ":" not in host
    name = entry.rpartition("://")[2].rstrip("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", name):
        name, port = with_port.groups()
        if int(port) != (url.port or (443 if url.scheme == "https" else 80)):
            return False
    name = name.strip("[]").removeprefix("*.").strip(".")
    if "/" not in name:
        return fnmatchcase(host, name) or host.endswith(f".{name}")
    start, _, bits = name.partition("/")
    padding = "" if ":" in start else ".0" * (3 - start.count("."))  # macOS writes 169.254/16
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(f"{start}{padding}/{bits}", strict=False)
    except ValueError:
        return False
