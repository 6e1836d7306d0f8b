"""The simulated world that every contestant searches: seeded queries, engines and a model."""

import asyncio
import json
import multiprocessing
import random
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection

from aiohttp.web import Request, StreamResponse

from dsh_sounder import Finish, Host, Model
from testbed import faults, web
from testbed.fake_searxng import Engine, FakeSearxng, merge
from testbed.server import Server

MEDIANS = {"alpha": 0.30, "bravo": 0.45, "charlie": 0.60, "delta": 0.70, "echo": 0.90}
SIGMA = 0.35
FIRST_TOKEN_SECONDS, WHOLE_REPLY_SECONDS = 0.8, 1.2

_WORDS = str.split(
    "list dict string class function module exception iterator generator context task loop file path "
    "number object attribute method argument sequence thread queue import format decorator coroutine"
)
_SLIP = "zq"
_ANGLES = ("example", "reference", "error", "usage")


def queries(count: int, seed: int, *, questions: bool = False) -> list[str]:
    """All different. With `questions`, one in four is a question, at random places."""
    chance, topics = random.Random(seed), {}
    while len(topics) < count:
        words = chance.sample(_WORDS, 4 if count > 2000 else 3)
        topics[" ".join(words)] = words
    asked = set(chance.sample(range(count), count // 4)) if questions else ()
    return [
        "How does a {} use a {} with a {}?".format(*words) if index in asked else text
        for index, (text, words) in enumerate(topics.items())
    ]


def rewrites(query: str, count: int) -> list[str]:
    topic = " ".join(word for word in re.findall(r"\w+", query.replace(_SLIP, "")) if word in _WORDS)
    return [f"{topic} {angle}" for angle in _ANGLES[:count]]


def misspelt(query: str) -> str:
    """So that no engine finds anything, and the model can mend it."""
    return " ".join(f"{word}{_SLIP}" for word in query.split())


def latency(engine: str, query: str) -> float:
    return MEDIANS[engine] * random.Random(f"{engine} {query}").lognormvariate(0, SIGMA)


def instance(*, stalled: str = "", **options: object) -> FakeSearxng:
    engines = [
        Engine(name, 99 if name == stalled else partial(latency, name), coverage=0.7) for name in MEDIANS
    ]
    return FakeSearxng(engines, slots=4, **options)


@dataclass
class SimulatedModel(Host):
    """Streams its reply evenly between its first token and its end."""

    route: str = "simulated/model"
    calls: int = 0

    def model(self) -> Model:
        return self

    async def stream(self, system: str, prompt: str, max_tokens: int) -> AsyncIterator[str | Finish]:
        self.calls += 1
        each, inputs = int(re.search(r"up to (\d+)", system)[1]), re.findall(r"(?m)^(Q\d): (.*)", prompt)
        lines = [(label, rewrites(query, each)[rank]) for rank in range(each) for label, query in inputs]
        await asyncio.sleep(FIRST_TOKEN_SECONDS)
        for label, text in lines:
            await asyncio.sleep((WHOLE_REPLY_SECONDS - FIRST_TOKEN_SECONDS) / len(lines))
            yield f"{label}: {text}\n"
        yield Finish()


def _serve(results: int, seconds: float, pipe: Connection) -> None:
    # Real text that holds every query word, so that no search looks off-topic.
    pages = [hit for word in _WORDS for hit in web.search(word, 40)]
    rows = [
        {"url": f"{hit.url}/{index}", "title": hit.title, "content": f"{hit.snippet} {' '.join(_WORDS)}"}
        for index, hit in enumerate(random.Random(0).sample(pages, results))
    ]
    lists = [(Engine(name), rows[index::5] + rows[:3]) for index, name in enumerate(MEDIANS)]
    body = {"results": merge(lists), "answers": [], "infoboxes": [], "unresponsive_engines": []}
    answer = faults.status(200, json.dumps(body), content_type="application/json")

    async def late(request: Request) -> StreamResponse:
        await asyncio.sleep(seconds)
        return await answer(request)

    with Server(late if seconds else answer) as server:
        pipe.send(server.url)
        pipe.recv()


@contextmanager
def instant_server(results: int, seconds: float = 0) -> Iterator[str]:
    """It queues nothing, and answers after `seconds`. In a process of its own, so its work is not ours."""
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    process = spawning.Process(target=_serve, args=(results, seconds, theirs), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()
