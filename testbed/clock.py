"""A fake clock and a simulated network, on which scheduling can be tested exactly and at once."""

import asyncio
import json
import selectors
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx2

from dsh_sounder import Finish, Host, Model, TokenUsage


class _Skipping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing is due")
        self.now += timeout
        return super().select(0)


class FakeClockLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer instead of sleeping. Work in threads takes no time."""

    def __init__(self) -> None:
        self.clock = _Skipping()
        super().__init__(self.clock)

    def time(self) -> float:
        return self.clock.now

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:
        done, outcome = executor.submit(func, *args), self.create_future()
        if error := done.exception():
            outcome.set_exception(error)
        else:
            outcome.set_result(done.result())
        return outcome


def now() -> float:
    return asyncio.get_running_loop().time()


def pages(query: str, host: str, count: int = 10) -> list[dict[str, Any]]:
    slug = "-".join(query.split())
    return [{"url": f"https://{host}/{slug}/{n}", "title": query, "content": query} for n in range(count)]


@dataclass
class Sent:
    host: str
    query: str
    headers: Mapping[str, str]
    at: float
    cancelled: bool = False


@dataclass
class Peer:
    """Its reply reads as SearXNG's and as Tavily's. Each option may be a function of the request."""

    latency: Any = 1.0
    status: Any = 200
    headers: Any = field(default_factory=dict)
    results: Any = None


class Network(httpx2.AsyncBaseTransport):
    """Hand it to a Sounder as its transport."""

    def __init__(self, monkeypatch: Any) -> None:
        self.peers: dict[str, Peer] = {}
        self.sent: list[Sent] = []
        self._loop = FakeClockLoop()
        self.epoch = time.time()
        monkeypatch.setattr(time, "time", lambda: self.epoch + self._loop.time())

    def run(self, scenario: Coroutine[Any, Any, Any]) -> Any:
        return self._loop.run_until_complete(scenario)

    def sleep(self, seconds: float) -> None:
        """The machine sleeps: time passes, and nothing runs."""
        self._loop.clock.now += seconds

    def close(self) -> None:
        self._loop.close()

    def times(self, host: str) -> list[float]:
        return [round(sent.at, 3) for sent in self.sent if sent.host == host]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        query = url.params.get("q") or json.loads(request.content or "{}").get("query", "")
        sent = Sent(url.host, query, request.headers, now())
        self.sent.append(sent)
        latency, status, reply_headers, results = (
            option(sent) if callable(option) else option for option in vars(self.peers[url.host]).values()
        )
        try:
            await asyncio.sleep(latency)
        except asyncio.CancelledError:
            sent.cancelled = True
            raise
        body = {"results": pages(sent.query, url.host) if results is None else results}
        return httpx2.Response(status, headers=reply_headers, json=body if status == 200 else {})


@dataclass
class Session(Host):
    """A host whose model plays `script`: text to stream, seconds to pause, or an exception to raise."""

    script: Sequence[str | float | Exception] | Callable[[str], Sequence[str | float]] = ()
    route: str = "gateway/model"
    prompts: list[str] = field(default_factory=list)
    finished: int = 0

    def model(self) -> Model:
        return self

    async def stream(self, system: str, prompt: str, max_tokens: int) -> AsyncIterator[str | Finish]:
        self.prompts.append(prompt)
        for piece in self.script(prompt) if callable(self.script) else self.script:
            if isinstance(piece, Exception):
                raise piece
            if isinstance(piece, str):
                yield piece
            else:
                await asyncio.sleep(piece)
        self.finished += 1
        yield Finish(TokenUsage(100, 10))
