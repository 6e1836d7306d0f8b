"""Debian's real searx, with engines that search testbed.web on loopback."""

import asyncio
import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from aiohttp import web
from ruamel.yaml import YAML

from testbed import web as index
from testbed.server import Server, wait_for

PROGRAM = "searx-run"
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365, "": 9999}


def installed() -> bool:
    return bool(shutil.which(PROGRAM))


def age_in_days(url: str) -> int:
    """How old a page of testbed.web is: from a day to two years, with many recent ones."""
    return (0, 2, 5, 12, 25, 90, 200, 700)[zlib.crc32(url.encode()) % 8]


class Searx:
    """`delays` names the general engines and gives each one's seconds, which may change while it runs.

    Beside them stands one engine for each of `categories`, named after it, whose pages lie on a host of its
    own, such as news.example. All engines have further pages, date their results and obey a time range.
    `corrections` maps a query to its right spelling, and such a query finds nothing.
    `upstream.requests` holds what they were asked: `/name?q&pageno&time_range&language&safesearch`.
    """

    def __init__(
        self,
        delays: Mapping[str, float] | None = None,
        *,
        timeout: float = 20,
        coverage: float = 0.7,
        categories: Sequence[str] = ("news", "science", "it"),
    ) -> None:
        self.delays = dict(delays or {"alpha": 0, "bravo": 0, "charlie": 0})
        self.corrections: dict[str, str] = {}
        self.upstream = Server(self._engine)
        self._timeout = timeout
        self._coverage = coverage
        self._categories = categories

    async def _engine(self, request: web.Request) -> web.Response:
        name, asked = request.path.strip("/"), request.query
        await asyncio.sleep(self.delays.get(name, 0))
        if asked["q"] in self.corrections:
            return web.json_response([{"correction": self.corrections[asked["q"]]}])
        words, _, filetype = asked["q"].partition(" filetype:")
        results = []
        for rank, hit in enumerate(index.search(words, 40, engine=name, coverage=self._coverage)):
            url = hit.url if name in self.delays else f"https://{name}.example/{hit.url.split('/', 3)[3]}"
            url += f".{filetype.split()[0]}" if filetype and rank % 3 else ""  # engines obey it loosely
            if age_in_days(url) < _DAYS[asked["time_range"]]:
                published = datetime.now(UTC).replace(microsecond=0) - timedelta(days=age_in_days(url))
                result = {"url": url, "title": hit.title, "content": hit.snippet}
                results.append(result | {"publishedDate": published.isoformat()} | _fields(name, url))
        first = (int(asked["pageno"]) - 1) * 10
        return web.json_response(results[first : first + 10])

    def _write_settings(self, path: Path) -> None:
        yaml = YAML(typ="safe")
        settings = yaml.load(Path(__file__).with_name("searx_settings.yml"))
        settings["server"] |= {"port": self.port, "secret_key": secrets.token_hex()}
        settings["outgoing"]["request_timeout"] = self._timeout
        settings["engines"] = [
            {
                "name": name,
                "shortcut": f"e{number}",
                "engine": str(Path(__file__).with_name("searx_engine")),
                "categories": "general" if name in self.delays else name,
                "enable_http": True,
                "upstream": f"{self.upstream.url}/{name}",
            }
            for number, name in enumerate([*self.delays, *self._categories])
        ]
        yaml.dump(settings, path)

    def __enter__(self) -> Self:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.upstream)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._write_settings(folder / "settings.yml")
            log = stack.enter_context((folder / "log").open("w+"))
            environment = {"PATH": os.environ["PATH"], "SEARX_SETTINGS_PATH": str(folder / "settings.yml")}
            process = stack.enter_context(subprocess.Popen(PROGRAM, env=environment, stdout=log, stderr=log))
            stack.callback(process.kill)

            def listening() -> bool:
                if process.poll() is not None:
                    raise RuntimeError(f"searx ended: {(folder / 'log').read_text()}")
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", self.port)) == 0

            wait_for(listening, 60)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def _fields(engine: str, url: str) -> dict[str, object]:
    paper = {"authors": ["A. Author", "B. Author"], "doi": "10.5555/12345678", "pdf_url": f"{url}/paper.pdf"}
    return {"science": paper, "it": {"version": "1.2.3"}}.get(engine, {})
