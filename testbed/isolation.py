"""Keeps tests away from the internet and from the developer's own settings."""

import ipaddress
import os
import platform
import re
import socket
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")

_PERSONAL = re.compile(
    r"(?i).*_proxy|.*_api_key|searxng_.*|deepseek_.*|dsh_(?!sounder_(data|require_programs)$).*"
)


def personal_variables() -> list[str]:
    return [name for name in os.environ if _PERSONAL.fullmatch(name)]


def _is_outside(host: object) -> bool:
    name = host.decode() if isinstance(host, bytes) else str(host or "localhost")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.lower().rstrip(".").rpartition(".")[2] != "localhost"
    return not (address.is_loopback or address.is_unspecified)


def refuse_outside_sockets(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook, after which this process sees a machine with only a loopback interface."""
    if event == "socket.connect" and isinstance(arguments[1], tuple) and _is_outside(arguments[1][0]):
        raise OSError(f"tests may not connect to {arguments[1][0]}")
    if event in ("socket.getaddrinfo", "socket.gethostbyname") and _is_outside(arguments[0]):
        try:
            ipaddress.ip_address(arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0])
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, f"tests may not look up {arguments[0]}") from None


class _Refuse(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        if line := self.rfile.readline().decode("latin-1").strip():
            self.server.attempts.append(line)


class Tripwire(socketserver.ThreadingTCPServer):
    """A proxy that forwards nothing. It catches what an audit hook cannot: subprocesses and native code."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Refuse)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.attempts: list[str] = []  # request lines, such as "CONNECT a.example:443 HTTP/1.1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def environment(self, folder: Path) -> dict[str, str]:
        """Variables that send all but loopback traffic here, and keep all state under `folder`."""
        return {
            **dict.fromkeys(PROXY_VARIABLES, self.url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost,::1"),
            "DSH_HOME": str(folder / "dsh-home"),
            "DSH_SOUNDER_STATE_DIR": str(folder / "state"),
            "DSH_SOUNDER_LANG": "en",
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": self.url,
            "DEEPSEEK_SEARCH_BASE_URL": self.url,
        }


@contextmanager
def for_script(folder: Path) -> Iterator[Tripwire]:
    """Isolates this process and its children from now on, with their state under `folder`."""
    with Tripwire() as tripwire:
        for name in personal_variables():
            del os.environ[name]
        os.environ.update(tripwire.environment(folder))
        yield tripwire


@contextmanager
def for_benchmark() -> Iterator[None]:
    """Also names the machine, and reports what was blocked."""
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder, for_script(Path(folder)) as tripwire:
        yield
    if tripwire.attempts:
        print(f"\nBlocked attempts to leave this machine: {sorted(set(tripwire.attempts))}")
