"""A real Valkey or Redis on a loopback port, which a test can kill, freeze and start again."""

import contextlib
import socket
import subprocess
import tempfile
from typing import Self

import psutil
import valkey

from testbed import programs
from testbed.server import wait_for

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Valkey:
    """By default it keeps nothing when it ends. `client` is for looking behind the product's back."""

    def __init__(self, *options: str, password: str | None = None) -> None:
        self._program = programs.require("valkey-server", "redis-server")
        self._options = (*options, *(("--requirepass", password) if password else ()))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = valkey.Valkey("127.0.0.1", self.port, password=password, socket_timeout=5)

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._folder.cleanup()

    def start(self) -> None:
        place = ("--bind", "127.0.0.1", "--port", str(self.port), "--dir", self._folder.name)
        command = [self._program, *place, "--save", "", *self._options]
        self.process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)

    def kill(self) -> None:
        self.client.close()
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def _answers(self) -> bool:
        with contextlib.suppress(valkey.ConnectionError):
            return self.client.ping()
        return False
