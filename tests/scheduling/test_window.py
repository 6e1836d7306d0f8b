"""A team's load on one backend, whose room is not known beforehand."""

import asyncio
import random
from statistics import quantiles

import httpx2

from dsh_sounder import Settings, Sounder
from dsh_sounder.concurrency import CALLER
from dsh_sounder.errors import Busy, SearchError
from testbed.clock import now, pages


class Threads(httpx2.AsyncBaseTransport):
    """Like SearXNG, it works on a request to the end even if its client has left."""

    def __init__(self, count, seconds=lambda: 1):
        self.free, self.seconds, self.load, self.most = asyncio.Semaphore(count), seconds, 0, 0

    async def handle_async_request(self, request):
        await asyncio.shield(self.work())
        return httpx2.Response(200, json={"results": pages(request.url.params["q"], "a.example", 3)})

    async def work(self):
        self.load += 1
        self.most = max(self.most, self.load)
        async with self.free:
            await asyncio.sleep(self.seconds())
        self.load -= 1


def shared(backend, **settings):
    sounder = Sounder(Settings(endpoint="http://127.0.0.1:1", **settings), transport=backend)
    sounder.retriever.clients[0].window.share()
    return sounder


async def ask(sounder, name, query):
    CALLER.set(name)
    started = now()
    try:
        await sounder.search(query)
    except SearchError as error:
        return error, now() - started
    return None, now() - started


async def rounds(sounder, callers, count, topic="cats"):
    async def caller(number):
        return [await ask(sounder, "", f"{topic} {number} {turn}") for turn in range(count)]

    return await asyncio.gather(*map(caller, range(callers)))


async def test_a_backend_with_room_gets_a_crowd_at_once_and_soon_a_larger_one(net):
    async with shared(Threads(1000)) as sounder:
        assert max(seconds for turns in await rounds(sounder, 200, 2) for _, seconds in turns) < 1.01
    async with shared(Threads(1000)) as sounder:
        assert quantiles([turns[2][1] for turns in await rounds(sounder, 500, 3)], n=20)[-1] < 1.01


async def test_four_threads_that_have_shown_a_queue_are_kept_busy_but_never_drowned(net):
    seeded = random.Random(1)
    async with shared(backend := Threads(4, lambda: min(3, seeded.lognormvariate(0, 0.5)))) as sounder:
        assert not any(error for [(error, _)] in await rounds(sounder, 30, 1, "owls"))
        backend.most = 0
        started, outcomes = now(), await rounds(sounder, 60, 4)
        assert not sounder.retriever.clients[0].breaker.health.failures
    assert not any(error for turns in outcomes for error, _ in turns)
    assert backend.most <= 32
    assert now() - started < 240 / 4 * 1.3


async def test_a_stated_limit_is_kept(net):
    async with shared(backend := Threads(1000), maxInFlight=5) as sounder:
        await rounds(sounder, 20, 3)
    assert backend.most == 5


async def test_a_flood_is_refused_at_once_and_another_caller_still_gets_its_turn(net):
    async with shared(Threads(4)) as sounder:
        await rounds(sounder, 20, 2)
        flood = asyncio.gather(*(ask(sounder, "busy", f"dogs {n}") for n in range(300)))
        await asyncio.sleep(2)
        error, seconds = await ask(sounder, "quiet", "owls")
        refused = [(error, seconds) for error, seconds in await flood if error]
    assert not error and seconds < 4
    assert all(isinstance(error, Busy) and "127.0.0.1" in str(error) for error, _ in refused)
    assert sum(seconds < 0.1 for _, seconds in refused) > 150
